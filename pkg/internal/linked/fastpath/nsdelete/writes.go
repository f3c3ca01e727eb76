package nsdelete

import "sync"

// Writes knows the requests in progress that could create an object. The zero value is ready to use.
type Writes struct {
	mu sync.Mutex
	// namespaces are by the number of the request.
	namespaces map[uint64]string
	last       uint64
}

// Begin notes a request before its admission.
func (w *Writes) Begin(namespace string) (end func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.namespaces == nil {
		w.namespaces = map[uint64]string{}
	}
	w.last++
	number := w.last
	w.namespaces[number] = namespace
	return func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		delete(w.namespaces, number)
	}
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
