package recording

import (
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"maps"
	"regexp"
	"slices"
	"time"

	"github.com/kwokctl/kwokctl/pkg/internal/ops/replay/trace"
	"github.com/kwokctl/kwokctl/pkg/internal/ops/replay/workload"
	"github.com/kwokctl/kwokctl/pkg/internal/ops/snapshot"
)

// Format reads a recording as a workload, for a cluster whose controllers and scheduler make their own decisions.
func Format() trace.Format {
	return trace.Format{Name: "a recording", Recognize: recognize, Read: readWorkloads}
}

// recognize takes any YAML or JSON with Kubernetes objects, as the first change may come late in the file.
func recognize(_ string, head []byte) bool {
	if unpacked, err := gzip.NewReader(bytes.NewReader(head)); err == nil {
		// The head is cut off, so an error is usual.
		head, _ = io.ReadAll(io.LimitReader(unpacked, 1<<16))
	}
	return regexp.MustCompile(`\A\x{feff}?# kwokctl snapshot|(?m)(^|\{)\s*"?apiVersion"?:|"apiVersion":`).Match(head)
}

func readWorkloads(input io.Reader) (*trace.Trace, error) {
	f, err := Read(input, time.Now())
	if err != nil {
		return nil, err
	}
	if f.Content == snapshot.Objects && len(f.patches) == 0 {
		return nil, errors.New("it has objects, but no changes to them: load it with `kwokctl snapshot restore` or `kubectl apply`")
	}
	history := workload.History{HasAllJobs: f.Content == snapshot.WorkloadRecording}
	pods := map[workload.Name]*podLife{}
	for s, err := range f.states() {
		if err != nil {
			return nil, err
		}
		if s.isForeign() {
			history.Pass(s.foreignChange())
			continue
		}
		name, moment := workload.NameOf(s.object), workload.Moment{At: s.at, Origin: s.origin()}
		if name.Kind == workload.PodKind {
			if pods[name] == nil {
				pods[name] = &podLife{name: name, created: s.at}
			}
			if run, ended := pods[name].observe(s); ended {
				history.Ran(name, run)
			}
		}
		if s.deleted {
			history.Delete(moment, name)
			delete(pods, name)
		} else if err := history.Put(moment, s.object); err != nil {
			return nil, err
		}
	}
	for _, pod := range slices.SortedFunc(maps.Values(pods), (*podLife).compare) {
		if run, ended := pod.end(f.Length, workload.Unfinished); ended {
			history.Ran(pod.name, run)
		}
	}
	return history.Trace(f.Length)
}
