package webhook

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"sync"
)

// Skipped counts the calls to one path of a Service that the stand-in has answered.
type Skipped struct {
	// Service is NAMESPACE/NAME.
	Service string `json:"service"`
	Path    string `json:"path"`
	// Webhooks are the names of those with that path.
	Webhooks []string `json:"webhooks"`
	// APIService is the name of the aggregated API at that path, which is answered as empty.
	APIService string `json:"apiService,omitempty"`
	Calls      int    `json:"calls"`
}

// Record is the file that lists skipped calls. One process adds to it, and any may read it.
type Record struct {
	Path  string
	mutex sync.Mutex
}

// Read returns the list, ordered by Service and path.
func (r *Record) Read() ([]Skipped, error) {
	data, err := os.ReadFile(r.Path)
	// A power cut can leave the file empty.
	if errors.Is(err, fs.ErrNotExist) || err == nil && len(data) == 0 {
		return nil, nil
	}
	var list []Skipped
	if err == nil {
		err = json.Unmarshal(data, &list)
	}
	if err != nil {
		return nil, fmt.Errorf("read %s: %w; remove it to count anew", r.Path, err)
	}
	return list, nil
}

// add counts one call. It does not sync the file, as a write to the API waits for it.
func (r *Record) add(call Skipped) error {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	list, err := r.Read()
	if err != nil {
		return err
	}
	index, found := slices.BinarySearchFunc(list, call, func(a, b Skipped) int {
		return cmp.Or(cmp.Compare(a.Service, b.Service), cmp.Compare(a.Path, b.Path))
	})
	if !found {
		list = slices.Insert(list, index, call)
	}
	names := append([]string{}, slices.Concat(list[index].Webhooks, call.Webhooks)...) // Never null in JSON.
	slices.Sort(names)
	list[index].Webhooks = slices.Compact(names)
	list[index].Calls++

	data, err := json.Marshal(list)
	if err != nil {
		return err
	}
	if err := os.WriteFile(r.Path+".new", data, 0o600); err != nil {
		return err
	}
	return os.Rename(r.Path+".new", r.Path)
}
