package snapshot

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/kwokctl/kwokctl/pkg/internal/base/ui"
)

// maxListed bounds the objects that are named for one cause.
const maxListed = 100

// report collects a restore's warnings and failures. Its methods are safe for concurrent use.
type report struct {
	options     RestoreOptions
	mutex       sync.Mutex
	done, total int
	failed      map[int]bool
	failures    map[string]*sample
	changes     map[string]*sample
}

// sample is the first few of a number of lines.
type sample struct {
	lines []string
	count int
}

func newReport(options RestoreOptions) *report {
	return &report{options: options, failed: map[int]bool{}, failures: map[string]*sample{}, changes: map[string]*sample{}}
}

func (r *report) warn(line string) {
	if r.options.Warn != nil {
		r.options.Warn(ui.Printable(line))
	}
}

func (r *report) advance() {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if r.done++; r.options.Progress != nil {
		r.options.Progress(r.done, r.total)
	}
}

// fail keeps a sample for each kind, so that many failed pods do not hide the one object that they all need.
func (r *report) fail(index int, object string, err error) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.failed[index] = true
	kind, _, _ := strings.Cut(object, " ")
	record(r.failures, kind, fmt.Sprintf("%s: %v", object, err), maxListed)
}

// note records that an object was restored, but with a change.
func (r *report) note(object, change string) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	record(r.changes, change, object, 1)
}

// HandleWarningHeader records the unknown fields that the server has dropped.
func (r *report) HandleWarningHeader(_ int, _, text string) {
	if field, dropped := strings.CutPrefix(text, "unknown field "); dropped {
		r.note("field "+field, "was dropped, as this cluster does not know it")
	}
}

func record(samples map[string]*sample, key, line string, limit int) {
	if samples[key] == nil {
		samples[key] = &sample{}
	}
	s := samples[key]
	if s.count++; s.count <= limit {
		s.lines = append(s.lines, ui.Printable(line))
	}
}

// end gives the warnings, and returns the failures.
func (r *report) end() error {
	for _, change := range slices.Sorted(maps.Keys(r.changes)) {
		s := r.changes[change]
		if line := s.lines[0] + " " + change; s.count > 1 {
			r.warn(fmt.Sprintf("%s (and %d more like it)", line, s.count-1))
		} else {
			r.warn(line)
		}
	}
	if len(r.failed) == 0 {
		return nil
	}
	lines := []string{fmt.Sprintf("%d of %d objects cannot be restored:", len(r.failed), r.total)}
	for _, kind := range slices.Sorted(maps.Keys(r.failures)) {
		s := r.failures[kind]
		lines = append(lines, slices.Sorted(slices.Values(s.lines))...)
		if more := s.count - len(s.lines); more > 0 {
			lines = append(lines, fmt.Sprintf("and %d more of kind %s", more, ui.Printable(kind)))
		}
	}
	return errors.New(strings.Join(lines, "\n  "))
}
