package nsdelete

import (
	"net/http"
	"sync"

	"k8s.io/apiserver/pkg/endpoints/request"
)

// Writes knows the requests in progress that could create an object. The zero value is ready to use.
type Writes struct {
	mu sync.Mutex
	// namespaces are by the number of the request.
	namespaces map[uint64]string
	last       uint64
}

// Track goes inside the filter that reads a request's namespace.
func (w *Writes) Track(api http.Handler) http.Handler {
	return http.HandlerFunc(func(response http.ResponseWriter, r *http.Request) {
		info, known := request.RequestInfoFrom(r.Context())
		if known && info.Namespace != "" && info.Subresource == "" && (info.Verb == "create" || info.Verb == "update" || info.Verb == "patch") {
			defer w.end(w.begin(info.Namespace))
		}
		api.ServeHTTP(response, r)
	})
}

func (w *Writes) begin(namespace string) uint64 {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.namespaces == nil {
		w.namespaces = map[uint64]string{}
	}
	w.last++
	w.namespaces[w.last] = namespace
	return w.last
}

func (w *Writes) end(number uint64) {
	w.mu.Lock()
	defer w.mu.Unlock()
	delete(w.namespaces, number)
}

// current returns a function that reports whether the namespace's writes of this moment have ended.
func (w *Writes) current(namespace string) (ended func() bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	last := w.last
	return func() bool {
		w.mu.Lock()
		defer w.mu.Unlock()
		for number, of := range w.namespaces {
			if number <= last && of == namespace {
				return false
			}
		}
		return true
	}
}
