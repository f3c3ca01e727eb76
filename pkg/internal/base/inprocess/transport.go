// Package inprocess lets an HTTP client call a handler in the same process,
// with no socket in between.
package inprocess

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"sync"
)

// Transport is an http.RoundTripper that serves each request with Handler.
// The response to a GET streams from the handler's first Flush on. Any other request is
// served on the caller's goroutine, which returns when the handler does. Upgrades are not supported.
type Transport struct {
	Handler http.Handler
	// BaseContext is the parent of every request's context, as in http.Server.
	// The caller's cancellation reaches the handler; its values do not.
	BaseContext context.Context
}

// RoundTrip implements http.RoundTripper.
func (t *Transport) RoundTrip(request *http.Request) (*http.Response, error) {
	ctx, cancel := context.WithCancel(t.BaseContext)
	writer := &responseWriter{header: http.Header{}, ctx: ctx, answer: make(chan *http.Response, 1), streams: request.Method == http.MethodGet}
	stop := context.AfterFunc(request.Context(), cancel)
	writer.release = func() { stop(); cancel() }

	if writer.streams {
		go writer.serve(t.Handler, serverRequest(ctx, request))
	} else if writer.serve(t.Handler, serverRequest(ctx, request)); request.Context().Err() != nil {
		return nil, request.Context().Err()
	}

	select {
	case response := <-writer.answer:
		if response == nil {
			return nil, writer.aborted
		}
		response.Request = request
		return response, nil
	case <-request.Context().Done():
		return nil, request.Context().Err()
	}
}

// serverRequest turns a client's request into what a server would have read.
func serverRequest(ctx context.Context, request *http.Request) *http.Request {
	served := request.Clone(ctx)
	served.Host = request.URL.Host
	served.URL.Scheme, served.URL.Host = "", ""
	served.RequestURI = served.URL.RequestURI()
	served.RemoteAddr = "127.0.0.1:0"
	if served.Body == nil {
		served.Body = http.NoBody
	}
	return served
}

// responseWriter buffers a response until it ends or is flushed.
type responseWriter struct {
	ctx     context.Context
	release func()
	answer  chan *http.Response
	aborted error
	streams bool

	header http.Header
	status int
	buffer bytes.Buffer
	stream *io.PipeWriter
}

func (w *responseWriter) serve(handler http.Handler, request *http.Request) {
	defer func() {
		_ = request.Body.Close()
		// As under net/http, a handler's panic ends its request and no more.
		if cause := recover(); cause != nil {
			w.aborted = fmt.Errorf("the server aborted the request: %v", cause)
		}
		w.finish()
	}()
	GrowStack()
	handler.ServeHTTP(w, request)
}

func (w *responseWriter) finish() {
	defer w.release()
	switch {
	case w.stream != nil:
		w.Flush()
		_ = w.stream.CloseWithError(w.aborted)
	case w.aborted != nil:
		w.answer <- nil
	default:
		w.respond(io.NopCloser(&w.buffer), int64(w.buffer.Len()))
	}
}

func (w *responseWriter) respond(body io.ReadCloser, length int64) {
	w.WriteHeader(http.StatusOK)
	w.answer <- &http.Response{
		Status:     strconv.Itoa(w.status) + " " + http.StatusText(w.status),
		StatusCode: w.status,
		Proto:      "HTTP/1.1", ProtoMajor: 1, ProtoMinor: 1,
		Header:        w.header.Clone(),
		Body:          body,
		ContentLength: length,
	}
}

func (w *responseWriter) Header() http.Header { return w.header }

func (w *responseWriter) WriteHeader(status int) {
	if w.status == 0 {
		w.status = status
	}
}

// streamChunk is how much of a stream is buffered before the reader must take it.
const streamChunk = 64 << 10

func (w *responseWriter) Write(data []byte) (int, error) {
	if err := w.ctx.Err(); err != nil {
		return 0, err
	}
	w.WriteHeader(http.StatusOK)
	w.buffer.Write(data)
	if w.stream != nil && w.buffer.Len() >= streamChunk {
		w.Flush()
	}
	return len(data), nil
}

// Flush hands the response to the client, and blocks until it has read what was written.
func (w *responseWriter) Flush() {
	if !w.streams {
		return
	}
	if w.stream == nil {
		reader, writer := io.Pipe()
		w.stream = writer
		context.AfterFunc(w.ctx, func() { _ = writer.CloseWithError(w.ctx.Err()) })
		w.respond(&streamBody{PipeReader: reader, release: sync.OnceFunc(w.release)}, -1)
	}
	// A failed write means that the client left, which the context reports.
	if _, err := w.buffer.WriteTo(w.stream); err != nil {
		w.buffer.Reset()
	}
}

// CloseNotify is long deprecated, but the API server's filters only pass on
// http.Flusher from a writer that also has it.
func (w *responseWriter) CloseNotify() <-chan bool {
	closed := make(chan bool, 1)
	context.AfterFunc(w.ctx, func() { closed <- true })
	return closed
}

// streamBody cancels the handler when the client closes the body.
type streamBody struct {
	*io.PipeReader
	release func()
}

func (b *streamBody) Read(data []byte) (int, error) {
	n, err := b.PipeReader.Read(data)
	if errors.Is(err, io.ErrClosedPipe) {
		err = io.EOF // The client closed the body itself, which is how a watch stops.
	}
	return n, err
}

func (b *streamBody) Close() error {
	err := b.PipeReader.Close()
	b.release()
	return err
}
