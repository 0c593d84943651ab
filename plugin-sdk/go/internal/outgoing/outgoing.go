//go:build wasip1

// Package outgoing sends requests over wasi:http, for the addition to net/http in _standard. It does not import
// net/http, so a plugin that makes no request carries neither.
//
// Another package may send before this one is initialized, so no variable here has an initializer.
package outgoing

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"

	wit "toolbay/internal/abi/types"
	handler "toolbay/internal/bindings/wasi_http_outgoing_handler"
	wasi "toolbay/internal/bindings/wasi_http_types"
	streams "toolbay/internal/bindings/wasi_io_streams"
	"toolbay/internal/waiting"
)

// The host sends no more than this many at once. The rest wait here, where they use none of the instance's handles.
const maxInFlight = 16

const malformedRequest = "the method or the URL is malformed"

var inFlight chan struct{}

// Send makes one request, and returns the response's status, header and whole body. It calls onHeader when the header
// has come. The addition to net/http declares this function again, so change both together.
func Send(
	ctx context.Context, method, scheme, authority, target string, header map[string][]string, body []byte, onHeader func(),
) (int, map[string][]string, []byte, error) {
	if ctx.Err() != nil {
		return 0, nil, nil, context.Cause(ctx)
	}
	if inFlight == nil {
		inFlight = make(chan struct{}, maxInFlight)
	}
	select {
	case inFlight <- struct{}{}:
		defer func() { <-inFlight }()
	case <-ctx.Done():
		return 0, nil, nil, context.Cause(ctx)
	}

	fields := wasi.FieldsFromList(headerEntries(method, header, len(body)))
	if fields.Failed() {
		return 0, nil, nil, errors.New("a header is malformed")
	}
	request := wasi.MakeOutgoingRequest(fields.Ok())
	if request.SetMethod(wasi.MakeMethodOther(method)).Failed() ||
		request.SetScheme(wit.Some(wasi.MakeSchemeOther(scheme))).Failed() ||
		request.SetAuthority(wit.Some(authority)).Failed() ||
		request.SetPathWithQuery(wit.Some(target)).Failed() {
		request.Drop()
		return 0, nil, nil, errors.New(malformedRequest)
	}
	response, err := exchange(ctx, request, body)
	if err != nil {
		return 0, nil, nil, err
	}
	defer response.Drop()
	onHeader()
	received, err := readBody(ctx, response)
	return int(response.Status()), readHeader(response), received, err
}

// isHostsOwn says whether the host sets this header itself, and refuses a request that has it.
func isHostsOwn(name string) bool {
	switch strings.ToLower(name) {
	case "connection", "content-length", "host", "keep-alive", "proxy-authorization", "proxy-connection", "transfer-encoding", "upgrade":
		return true
	}
	return false
}

func headerEntries(method string, header map[string][]string, bodyLength int) (entries []wit.Tuple2[string, []byte]) {
	add := func(name, value string) {
		entries = append(entries, wit.Tuple2[string, []byte]{F0: name, F1: []byte(value)})
	}
	for name, values := range header {
		if isHostsOwn(name) {
			continue
		}
		for _, value := range values {
			add(name, value)
		}
	}
	if bodyLength > 0 || method == "POST" || method == "PUT" || method == "PATCH" {
		add("content-length", strconv.Itoa(bodyLength))
	}
	return entries
}

func exchange(ctx context.Context, request *wasi.OutgoingRequest, body []byte) (*wasi.IncomingResponse, error) {
	sink := request.Body().Ok()
	defer sink.Drop()
	started := handler.Handle(request, wit.None[*wasi.RequestOptions]())
	if started.Failed() {
		return nil, explain(started.Err())
	}
	// Dropping this ends a request that has no response yet.
	pending := started.Ok()
	defer pending.Drop()
	if err := writeBody(ctx, sink, body); err != nil {
		return nil, err
	}
	wasi.OutgoingBodyFinish(sink, wit.None[*wasi.Fields]())
	if err := waiting.For(ctx, pending.Subscribe()); err != nil {
		return nil, err
	}
	outcome := pending.Get().Some().Ok()
	if outcome.Failed() {
		return nil, explain(outcome.Err())
	}
	return outcome.Ok(), nil
}

// writeBody fails only if the context ends. If the request itself fails meanwhile, its response says why.
func writeBody(ctx context.Context, sink *wasi.OutgoingBody, body []byte) error {
	stream := sink.Write().Ok()
	defer stream.Drop()
	for len(body) > 0 {
		room := stream.CheckWrite()
		if room.Failed() {
			return nil
		}
		if room.Ok() == 0 {
			if err := waiting.For(ctx, stream.Subscribe()); err != nil {
				return err
			}
			continue
		}
		length := min(room.Ok(), uint64(len(body)))
		if stream.Write(body[:length]).Failed() {
			return nil
		}
		body = body[length:]
	}
	return nil
}

func readHeader(response *wasi.IncomingResponse) map[string][]string {
	fields := response.Headers()
	defer fields.Drop()
	header := map[string][]string{}
	for _, entry := range fields.Entries() {
		name := strings.Clone(entry.F0)
		header[name] = append(header[name], string(entry.F1))
	}
	return header
}

func readBody(ctx context.Context, response *wasi.IncomingResponse) (body []byte, err error) {
	source := response.Consume().Ok()
	defer source.Drop()
	stream := source.Stream().Ok()
	defer stream.Drop()
	for {
		read := stream.Read(1 << 20)
		if read.Failed() && read.Err().Tag() == streams.StreamErrorClosed {
			return body, nil
		}
		if read.Failed() {
			return nil, io.ErrUnexpectedEOF
		}
		body = append(body, read.Ok()...)
		if len(read.Ok()) == 0 {
			if err := waiting.For(ctx, stream.Subscribe()); err != nil {
				return nil, err
			}
		}
	}
}

func explain(code wasi.ErrorCode) error {
	switch code.Tag() {
	case wasi.ErrorCodeHttpRequestDenied, wasi.ErrorCodeDestinationIpProhibited, wasi.ErrorCodeConfigurationError:
		return errors.New("the plugin's grants do not allow this request")
	case wasi.ErrorCodeDnsError:
		return errors.New("the name does not resolve")
	case wasi.ErrorCodeConnectionRefused:
		return errors.New("the connection was refused")
	case wasi.ErrorCodeConnectionTimeout, wasi.ErrorCodeConnectionReadTimeout:
		return os.ErrDeadlineExceeded
	case wasi.ErrorCodeConnectionLimitReached:
		return errors.New("the plugin has too many requests under way")
	case wasi.ErrorCodeHttpRequestMethodInvalid, wasi.ErrorCodeHttpRequestUriInvalid:
		return errors.New(malformedRequest)
	case wasi.ErrorCodeHttpResponseContentCoding:
		return errors.New("the response is compressed, and a host that gets a secret must send it plain")
	case wasi.ErrorCodeInternalError:
		return errors.New(strings.Clone(code.InternalError().Some()))
	}
	return fmt.Errorf("wasi:http error %d", code.Tag())
}
