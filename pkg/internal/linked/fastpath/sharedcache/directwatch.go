package sharedcache

import (
	"context"
	"io"
	"net/http"

	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/apiserver/pkg/storage"

	"github.com/kwokctl/kwokctl/pkg/internal/linked/fastpath/inprocess"
)

// handover is where the storage leaves a watch for the client that asked for it.
// It travels in the request's context, where no request from the network can put one.
type handover struct {
	resource *Resource
	events   <-chan watch.Event
	// The body of the response stays empty. Closing it ends the request, and with it the watch.
	io.ReadCloser
}

type handoverKey struct{}

// Serve returns the storage to give the API server, around the watch cache's.
func (r *Resource) Serve(cached storage.Interface) storage.Interface { return serving{cached, r} }

type serving struct {
	storage.Interface
	resource *Resource
}

func (s serving) Watch(ctx context.Context, key string, options storage.ListOptions) (watch.Interface, error) {
	watcher, err := s.Interface.Watch(ctx, key, options)
	taker, local := ctx.Value(handoverKey{}).(*handover)
	if err != nil || !local {
		return watcher, err
	}
	taker.resource, taker.events = s.resource, watcher.ResultChan()
	return silent{watcher}, nil
}

// silent is what the request's handler keeps of a watch: the means to stop it.
type silent struct{ watch.Interface }

func (silent) ResultChan() <-chan watch.Event { return nil }

// handedOver is the media type of a response whose body is a handover.
const handedOver = "application/vnd.kwokctl.handover"

// takingTransport offers each request a handover.
type takingTransport struct{ server *inprocess.Transport }

func (t takingTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	taker := &handover{}
	offering := inprocess.Transport{Handler: t.server.Handler, BaseContext: context.WithValue(t.server.BaseContext, handoverKey{}, taker)}
	response, err := offering.RoundTrip(request)
	if err == nil && response.StatusCode == http.StatusOK && taker.events != nil {
		taker.ReadCloser, response.Body = response.Body, taker
		response.Header.Set("Content-Type", handedOver)
	}
	return response, err
}
