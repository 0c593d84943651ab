package main

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"runtime"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"toolbay"
)

type fetching struct {
	URL   string `json:"url"`
	How   string `json:"how,omitempty"`
	Count int    `json:"count,omitempty"`
}

func fetch(ctx context.Context, client *http.Client, address string) (string, error) {
	request, err := http.NewRequestWithContext(ctx, "GET", address, nil)
	if err != nil {
		return "", err
	}
	response, err := client.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	return string(body), err
}

func together(_ *toolbay.Context, in fetching) ([]string, error) {
	bodies := make([]string, in.Count)
	failures := make([]error, in.Count)
	var group sync.WaitGroup
	for index := range in.Count {
		group.Go(func() {
			bodies[index], failures[index] = fetch(context.Background(), http.DefaultClient, fmt.Sprint(in.URL, "?", index))
		})
	}
	group.Wait()
	return bodies, errors.Join(failures...)
}

// giveUp says whether the error is a timeout, and what it is.
func giveUp(_ *toolbay.Context, in fetching) (string, error) {
	const patience = 200 * time.Millisecond
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	client := &http.Client{}
	switch in.How {
	case "deadline":
		ctx, cancel = context.WithTimeout(ctx, patience)
		defer cancel()
	case "cancel":
		time.AfterFunc(patience, cancel)
	case "client":
		client.Timeout = patience
	case "header":
		client.Transport = &http.Transport{ResponseHeaderTimeout: patience}
	}
	_, err := fetch(ctx, client, in.URL)
	var failure net.Error
	return fmt.Sprint(errors.As(err, &failure) && failure.Timeout(), " ", err), nil
}

// spin never blocks while its request is under way.
func spin(_ *toolbay.Context, in fetching) (body string, err error) {
	var done atomic.Bool
	go func() {
		body, err = fetch(context.Background(), http.DefaultClient, in.URL)
		done.Store(true)
	}()
	for !done.Load() {
		runtime.Gosched()
	}
	return body, err
}

func transportFor(how string) *http.Transport {
	clone := http.DefaultTransport.(*http.Transport).Clone()
	switch how {
	case "own":
		return &http.Transport{MaxIdleConns: 10}
	case "tuned":
		clone.DialContext = (&net.Dialer{Timeout: time.Minute, KeepAlive: time.Minute}).DialContext
		clone.TLSClientConfig.MinVersion = tls.VersionTLS12
	case "guarded dialer":
		clone.DialContext = (&net.Dialer{Control: func(string, string, syscall.RawConn) error { return io.EOF }}).DialContext
	case "own dialer":
		clone.DialContext = func(context.Context, string, string) (net.Conn, error) { return nil, io.EOF }
	case "proxy":
		clone.Proxy = http.ProxyURL(&url.URL{Scheme: "http", Host: "127.0.0.1:1"})
	case "roots":
		clone.TLSClientConfig.RootCAs = x509.NewCertPool()
	case "version":
		clone.TLSClientConfig.MinVersion = tls.VersionTLS13
	}
	return clone
}

func through(_ *toolbay.Context, in fetching) (string, error) {
	return fetch(context.Background(), &http.Client{Transport: transportFor(in.How)}, in.URL)
}

func init() {
	toolbay.AddTool(toolbay.Tool{Name: "together"}, together)
	toolbay.AddTool(toolbay.Tool{Name: "give_up"}, giveUp)
	toolbay.AddTool(toolbay.Tool{Name: "spin"}, spin)
	toolbay.AddTool(toolbay.Tool{Name: "through"}, through)
}
