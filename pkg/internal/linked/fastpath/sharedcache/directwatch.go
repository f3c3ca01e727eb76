package sharedcache

import (
	"context"
	"io"
	"net/http"

	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/apiserver/pkg/storage"

	"github.com/kwokctl/kwokctl/pkg/internal/base/inprocess"
)

// directWatch passes a watch from the storage straight to the in-process client that asked for it.
// It travels in the request's context, where no request from the network can put one.
type directWatch struct {
	resource *Resource
	events   <-chan watch.Event
	// The body of the response stays empty. Closing it ends the request, and with it the watch.
	io.ReadCloser
}

type directWatchKey struct{}

// Serve returns the storage to give the API server, around the watch cache's.
func (r *Resource) Serve(cached storage.Interface) storage.Interface { return serving{cached, r} }

type serving struct {
	storage.Interface
	resource *Resource
}

func (s serving) Watch(ctx context.Context, key string, options storage.ListOptions) (watch.Interface, error) {
	watcher, err := s.Interface.Watch(ctx, key, options)
	taker, local := ctx.Value(directWatchKey{}).(*directWatch)
	if err != nil || !local {
		return watcher, err
	}
	taker.resource, taker.events = s.resource, watcher.ResultChan()
	return stopOnlyWatch{watcher}, nil
}

// stopOnlyWatch is the watch that the request's handler gets. It has no events, and can only be stopped.
type stopOnlyWatch struct{ watch.Interface }

func (stopOnlyWatch) ResultChan() <-chan watch.Event { return nil }

// directWatchMediaType is the media type of a response whose body is a directWatch.
const directWatchMediaType = "application/vnd.kwokctl.direct-watch"

// directWatchTransport puts a directWatch into the context of each request.
type directWatchTransport struct{ server *inprocess.Transport }

func (t directWatchTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	taker := &directWatch{}
	offering := inprocess.Transport{Handler: t.server.Handler, BaseContext: context.WithValue(t.server.BaseContext, directWatchKey{}, taker)}
	response, err := offering.RoundTrip(request)
	if err == nil && response.StatusCode == http.StatusOK && taker.events != nil {
		taker.ReadCloser, response.Body = response.Body, taker
		response.Header.Set("Content-Type", directWatchMediaType)
	}
	return response, err
}
