package toolbay

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	wit "toolbay/internal/abi/types"
	handler "toolbay/internal/bindings/wasi_http_outgoing_handler"
	wasi "toolbay/internal/bindings/wasi_http_types"
	streams "toolbay/internal/bindings/wasi_io_streams"
	_ "toolbay/internal/bindings/wit_exports" // The contract's functions.
)

func init() { http.DefaultTransport = transport{} }

// The host's own. It refuses a request that sets one.
var forbidden = []string{"connection", "content-length", "host", "keep-alive", "proxy-authorization", "proxy-connection", "transfer-encoding", "upgrade"}

// transport sends over wasi:http. It holds whole bodies, and no other goroutine runs while it waits.
type transport struct{}

func (transport) RoundTrip(request *http.Request) (*http.Response, error) {
	var body []byte
	if request.Body != nil {
		defer request.Body.Close()
		var err error
		if body, err = io.ReadAll(request.Body); err != nil {
			return nil, err
		}
	}
	outgoing, err := lower(request, len(body))
	if err != nil {
		return nil, err
	}
	options := wasi.MakeRequestOptions()
	if deadline, bounded := request.Context().Deadline(); bounded {
		left := wit.Some(uint64(max(time.Until(deadline), 1)))
		options.SetFirstByteTimeout(left)
		options.SetBetweenBytesTimeout(left)
	}
	sink := outgoing.Body().Ok()
	started := handler.Handle(outgoing, wit.Some(options))
	if started.Failed() {
		sink.Drop()
		return nil, explain(started.Err())
	}
	pending := started.Ok()
	defer pending.Drop()
	// If the request fails while it is being written, the response says why.
	stream := sink.Write().Ok()
	for chunk := range slices.Chunk(body, 4096) {
		if stream.BlockingWriteAndFlush(chunk).Failed() {
			break
		}
	}
	stream.Drop()
	wasi.OutgoingBodyFinish(sink, wit.None[*wasi.Fields]())

	ready := pending.Subscribe()
	ready.Block()
	ready.Drop()
	outcome := pending.Get().Some().Ok()
	if outcome.Failed() {
		return nil, explain(outcome.Err())
	}
	defer outcome.Ok().Drop()
	return lift(request, outcome.Ok())
}

func lower(request *http.Request, length int) (*wasi.OutgoingRequest, error) {
	var entries []wit.Tuple2[string, []byte]
	for name, values := range request.Header {
		for _, value := range values {
			if !slices.Contains(forbidden, strings.ToLower(name)) {
				entries = append(entries, wit.Tuple2[string, []byte]{F0: name, F1: []byte(value)})
			}
		}
	}
	if length > 0 || slices.Contains([]string{"POST", "PUT", "PATCH"}, request.Method) {
		entries = append(entries, wit.Tuple2[string, []byte]{F0: "content-length", F1: []byte(strconv.Itoa(length))})
	}
	fields := wasi.FieldsFromList(entries)
	if fields.Failed() {
		return nil, errors.New("a header is malformed")
	}
	outgoing := wasi.MakeOutgoingRequest(fields.Ok())
	if outgoing.SetMethod(wasi.MakeMethodOther(cmp.Or(request.Method, "GET"))).Failed() ||
		outgoing.SetScheme(wit.Some(wasi.MakeSchemeOther(request.URL.Scheme))).Failed() ||
		outgoing.SetAuthority(wit.Some(request.URL.Host)).Failed() ||
		outgoing.SetPathWithQuery(wit.Some(request.URL.RequestURI())).Failed() {
		return nil, errors.New("the method or the URL is malformed")
	}
	return outgoing, nil
}

func lift(request *http.Request, incoming *wasi.IncomingResponse) (*http.Response, error) {
	status := int(incoming.Status())
	response := &http.Response{
		Status: fmt.Sprint(status, " ", http.StatusText(status)), StatusCode: status,
		Proto: "HTTP/1.1", ProtoMajor: 1, ProtoMinor: 1, Header: http.Header{}, Request: request,
	}
	headers := incoming.Headers()
	for _, entry := range headers.Entries() {
		response.Header.Add(strings.Clone(entry.F0), string(entry.F1))
	}
	headers.Drop()

	source := incoming.Consume().Ok()
	defer source.Drop()
	stream := source.Stream().Ok()
	defer stream.Drop()
	var body bytes.Buffer
	read := stream.BlockingRead(1 << 20)
	for ; !read.Failed(); read = stream.BlockingRead(1 << 20) {
		body.Write(read.Ok())
	}
	if read.Err().Tag() != streams.StreamErrorClosed {
		return nil, io.ErrUnexpectedEOF
	}
	response.Body, response.ContentLength = io.NopCloser(&body), int64(body.Len())
	// As net/http does, unless the caller chose the encoding.
	if response.Header.Get("Content-Encoding") == "gzip" && request.Header.Get("Accept-Encoding") == "" && body.Len() > 0 {
		decoded, err := gzip.NewReader(&body)
		if err != nil {
			return nil, err
		}
		response.Header.Del("Content-Encoding")
		response.Header.Del("Content-Length")
		response.Body, response.ContentLength, response.Uncompressed = decoded, -1, true
	}
	return response, nil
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
	case wasi.ErrorCodeInternalError:
		return errors.New(strings.Clone(code.InternalError().Some()))
	}
	return fmt.Errorf("wasi:http error %d", code.Tag())
}
