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

	"github.com/kwokctl/kwokctl/pkg/internal/ops/report"
)

// Record is the file that lists skipped calls. One process adds to it, and any may read it.
type Record struct {
	Path  string
	mutex sync.Mutex
}

// Read returns the list, ordered by Service and path.
func (r *Record) Read() ([]report.SkippedWebhook, error) {
	data, err := os.ReadFile(r.Path)
	// A power cut can leave the file empty.
	if errors.Is(err, fs.ErrNotExist) || err == nil && len(data) == 0 {
		return nil, nil
	}
	var list []report.SkippedWebhook
	if err == nil {
		err = json.Unmarshal(data, &list)
	}
	if err != nil {
		return nil, fmt.Errorf("read %s: %w; remove it to count anew", r.Path, err)
	}
	return list, nil
}

// add counts one call. It does not sync the file, as a write to the API waits for it.
func (r *Record) add(call report.SkippedWebhook) error {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	list, err := r.Read()
	if err != nil {
		return err
	}
	index, found := slices.BinarySearchFunc(list, call, func(a, b report.SkippedWebhook) int {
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
