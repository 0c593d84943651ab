package http

import (
	"bytes"
	"compress/gzip"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"time"
	"unsafe"
)

//go:linkname toolbaySend toolbay/internal/outgoing.Send
func toolbaySend(
	ctx context.Context, method, scheme, authority, target string, header map[string][]string, body []byte, onHeader func(),
) (int, map[string][]string, []byte, error)

// The host chooses the protocol, so HTTP/2's client is left out of the plugin.
//
//toolbay:replace func (t *Transport) onceSetNextProtoDefaults(
func (t *Transport) onceSetNextProtoDefaults() {
	t.tlsNextProtoWasNil = t.TLSNextProto == nil
	// Code that clones the default transport counts on finding a config there.
	if t.ForceAttemptHTTP2 && t.TLSClientConfig == nil {
		t.TLSClientConfig = new(tls.Config)
	}
}

// Every Transport sends through the host, which makes the connections.
//
//toolbay:replace func (t *Transport) roundTrip(
func (t *Transport) roundTrip(request *Request) (*Response, error) {
	if request.URL == nil {
		request.closeBody()
		return nil, errors.New("the request has no URL")
	}
	if registered := t.alternateRoundTripper(request); registered != nil {
		if response, err := registered.RoundTrip(request); err != ErrSkipAltProtocol {
			return response, err
		}
	}
	if err := t.toolbayCheck(request); err != nil {
		request.closeBody()
		return nil, err
	}

	ctx, cancel := context.WithCancelCause(request.Context())
	cancel = t.prepareTransportCancel(request, cancel)
	defer cancel(nil)
	if request.Cancel != nil {
		go awaitLegacyCancel(ctx, cancel, request)
	}
	body, err := toolbayReadBody(ctx, request)
	if err != nil {
		return nil, err
	}
	onHeader := func() {}
	if t.ResponseHeaderTimeout > 0 {
		timer := time.AfterFunc(t.ResponseHeaderTimeout, func() { cancel(errTimeout) })
		defer timer.Stop()
		onHeader = func() { timer.Stop() }
	}
	method := valueOrDefault(request.Method, MethodGet)
	url := request.URL
	status, header, body, err := toolbaySend(ctx, method, url.Scheme, url.Host, url.RequestURI(), request.Header, body, onHeader)
	if err != nil {
		return nil, err
	}
	return t.toolbayResponse(request, status, header, body)
}

// toolbayReadBody gives up when the context ends, since a body such as a pipe may never do so.
func toolbayReadBody(ctx context.Context, request *Request) ([]byte, error) {
	if request.Body == nil {
		return nil, nil
	}
	defer request.Body.Close()
	var body []byte
	ended := make(chan error, 1)
	go func() {
		var err error
		body, err = io.ReadAll(request.Body)
		ended <- err
	}()
	select {
	case err := <-ended:
		return body, err
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

func (t *Transport) toolbayResponse(request *Request, status int, fields map[string][]string, body []byte) (*Response, error) {
	header := Header{}
	for name, values := range fields {
		header[CanonicalHeaderKey(name)] = values
	}
	response := &Response{
		Status:        fmt.Sprint(status, " ", StatusText(status)),
		StatusCode:    status,
		Proto:         "HTTP/1.1",
		ProtoMajor:    1,
		ProtoMinor:    1,
		Header:        header,
		Body:          io.NopCloser(bytes.NewReader(body)),
		ContentLength: int64(len(body)),
		Request:       request,
	}
	if request.Method == MethodHead {
		response.ContentLength, _ = parseContentLength(header["Content-Length"])
	}
	choseEncoding := t.DisableCompression || request.Header.Get("Accept-Encoding") != ""
	if header.Get("Content-Encoding") != "gzip" || choseEncoding || len(body) == 0 {
		return response, nil
	}
	decoded, err := gzip.NewReader(response.Body)
	if err != nil {
		return nil, err
	}
	header.Del("Content-Encoding")
	header.Del("Content-Length")
	response.Body = decoded
	response.ContentLength = -1
	response.Uncompressed = true
	return response, nil
}

// toolbayCheck refuses a request whose transport says where it may go or whom it may trust, since the host cannot obey.
func (t *Transport) toolbayCheck(request *Request) error {
	if scheme := request.URL.Scheme; scheme != "http" && scheme != "https" {
		return fmt.Errorf("unsupported protocol scheme %q", scheme)
	}
	setting, err := t.toolbayUnusableSetting(request)
	if err != nil || setting == "" {
		return err
	}
	return fmt.Errorf("a plugin cannot use Transport.%s, because Toolbay makes its connections; leave it unset", setting)
}

func (t *Transport) toolbayUnusableSetting(request *Request) (string, error) {
	// The host takes its proxy from its own environment.
	if t.Proxy != nil && toolbayFunctionName(t.Proxy) != "net/http.ProxyFromEnvironment" {
		if proxy, err := t.Proxy(request); proxy != nil || err != nil {
			return "Proxy", err
		}
	}
	if t.DialContext != nil && !toolbayIsPlainDialer(t.DialContext) {
		return "DialContext", nil
	}
	if t.Dial != nil && !toolbayIsPlainDialer(t.Dial) {
		return "Dial", nil
	}
	if request.URL.Scheme != "https" {
		return "", nil
	}
	if t.DialTLSContext != nil {
		return "DialTLSContext", nil
	}
	if t.DialTLS != nil {
		return "DialTLS", nil
	}
	if field := toolbayUnusableTLSField(t.TLSClientConfig); field != "" {
		return "TLSClientConfig." + field, nil
	}
	return "", nil
}

func toolbayFunctionName(function any) string {
	return runtime.FuncForPC(reflect.ValueOf(function).Pointer()).Name()
}

// toolbayIsPlainDialer recognizes the usual (&net.Dialer{Timeout: ...}).DialContext, which only tunes a connection.
func toolbayIsPlainDialer[Function any](dial Function) bool {
	name := toolbayFunctionName(dial)
	if !strings.HasPrefix(name, "net.(*Dialer).Dial") || !strings.HasSuffix(name, "-fm") {
		return false
	}
	// The suffix marks a method that is bound to its receiver, and this is how Go lays one out.
	type boundMethod struct {
		code     uintptr
		receiver *net.Dialer
	}
	dialer := (*(**boundMethod)(unsafe.Pointer(&dial))).receiver
	return dialer.Control == nil && dialer.ControlContext == nil && dialer.LocalAddr == nil && dialer.Resolver == nil
}

// toolbayUnusableTLSField names a field without which a connection would be less strict than its author meant.
func toolbayUnusableTLSField(config *tls.Config) string {
	if config == nil {
		return ""
	}
	if config.MinVersion > tls.VersionTLS12 {
		return "MinVersion"
	}
	harmless := []string{
		"ClientSessionCache", "DynamicRecordSizingDisabled", "InsecureSkipVerify", "MaxVersion", "MinVersion", "NextProtos",
		"PreferServerCipherSuites", "Renegotiation", "SessionTicketsDisabled",
	}
	fields := reflect.ValueOf(config).Elem()
	for index := range fields.NumField() {
		field := fields.Type().Field(index)
		if field.IsExported() && !fields.Field(index).IsZero() && !slices.Contains(harmless, field.Name) {
			return field.Name
		}
	}
	return ""
}
