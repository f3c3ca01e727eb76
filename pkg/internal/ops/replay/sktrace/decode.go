package sktrace

import (
	"bytes"
	"errors"
	"fmt"
	"strings"

	"github.com/tinylib/msgp/msgp"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/json"

	"github.com/kwokctl/kwokctl/pkg/internal/ops/replay/workload"
)

const supportedVersion = 2

// file is what a replay needs of a trace. Its config and index only repeat what the objects show.
type file struct {
	events []event
	pods   map[workload.Name][]lifecycle
}

// event leaves its objects as JSON, which is a tenth of their decoded size.
type event struct {
	Time    *int64      `json:"ts"`
	Applied []rawObject `json:"applied_objs"`
	Deleted []rawObject `json:"deleted_objs"`
}

type rawObject []byte

func (r *rawObject) UnmarshalJSON(data []byte) error {
	*r = bytes.Clone(data)
	return nil
}

// lifecycle has the start of a pod that still ran, or the start and the end of one that did not, in Unix time.
type lifecycle struct {
	Running  *int64  `json:"Running"`
	Finished []int64 `json:"Finished"`
}

func (l lifecycle) start() int64 {
	if l.Running != nil {
		return *l.Running
	}
	return l.Finished[0]
}

// decoder reads MessagePack piece by piece, as JSON has no place for the keys of pod_lifecycles.
type decoder struct{ rest []byte }

func (d *decoder) each(header func([]byte) (uint32, []byte, error), item func(index int) error) (err error) {
	var count uint32
	if count, d.rest, err = header(d.rest); err != nil {
		return err
	}
	for index := range int(count) {
		if err := item(index); err != nil {
			return err
		}
	}
	return nil
}

func (d *decoder) skip() (err error) {
	d.rest, err = msgp.Skip(d.rest)
	return err
}

// next decodes one value by way of JSON.
func next[T any](d *decoder, into *T) error {
	value := d.rest
	if err := d.skip(); err != nil {
		return err
	}
	var text bytes.Buffer
	if _, err := msgp.UnmarshalAsJSON(&text, value[:len(value)-len(d.rest)]); err != nil {
		return err
	}
	return json.Unmarshal(text.Bytes(), into)
}

func decode(data []byte) (*file, error) {
	if msgp.NextType(data) == msgp.ArrayType {
		return nil, errors.New("it is from SimKube 1, and only the format of SimKube 2 is known: export it again with a newer SimKube")
	}
	var (
		d       = &decoder{data}
		f       = &file{pods: map[workload.Name][]lifecycle{}}
		version int
		place   = "its start"
	)
	err := d.each(msgp.ReadMapHeaderBytes, func(int) error {
		if err := next(d, &place); err != nil {
			return err
		}
		switch place {
		case "version":
			return next(d, &version)
		case "events":
			return d.each(msgp.ReadArrayHeaderBytes, func(index int) error {
				place, f.events = fmt.Sprint("event ", index+1), append(f.events, event{})
				return next(d, &f.events[len(f.events)-1])
			})
		case "pod_lifecycles":
			return d.each(msgp.ReadMapHeaderBytes, func(int) error { return f.decodeOwner(d) })
		}
		return d.skip()
	})
	switch {
	case version != supportedVersion && (err == nil || version != 0):
		return nil, fmt.Errorf("it has version %d, and only version %d is known: export it with SimKube 2", version, supportedVersion)
	case errors.Is(err, msgp.ErrShortBytes):
		return nil, fmt.Errorf("the file is cut short in %.40q: copy or export it again", place)
	case err != nil:
		return nil, fmt.Errorf("%.40q is not as SimKube writes it: %w; export the trace again", place, err)
	case len(d.rest) > 0:
		return nil, fmt.Errorf("%d bytes follow its end: put each trace in a file of its own", len(d.rest))
	}
	return f, nil
}

// decodeOwner reads the pods of one owner. They are grouped by a hash of their spec, which only SimKube can compute.
func (f *file) decodeOwner(d *decoder) error {
	var key []string
	if err := next(d, &key); err != nil {
		return err
	}
	owner, valid := parseOwner(key)
	if !valid {
		return fmt.Errorf(`want a key such as ["batch/v1.Job" "default/train"], found %.100q`, key)
	}
	return d.each(msgp.ReadMapHeaderBytes, func(int) error {
		if err := d.skip(); err != nil {
			return err
		}
		return d.each(msgp.ReadArrayHeaderBytes, func(int) error {
			if msgp.NextType(d.rest) == msgp.StrType {
				return d.skip() // "Empty" is a pod that never started.
			}
			var pod lifecycle
			if err := next(d, &pod); err != nil {
				return err
			}
			if pod.Running == nil && (len(pod.Finished) != 2 || pod.Finished[1] < pod.Finished[0]) {
				return fmt.Errorf("a pod of %.100q has no start, or ends before it", key[1])
			}
			f.pods[owner] = append(f.pods[owner], pod)
			return nil
		})
	})
}

func parseOwner(key []string) (owner workload.Name, valid bool) {
	if len(key) != 2 {
		return owner, false
	}
	dot := strings.LastIndex(key[0], ".")
	namespace, name, namespaced := strings.Cut(key[1], "/")
	if !namespaced {
		namespace, name = "", namespace
	}
	// Older releases write the core group as "/v1".
	kind := schema.FromAPIVersionAndKind(strings.TrimPrefix(key[0][:max(dot, 0)], "/"), key[0][dot+1:])
	return workload.Name{Kind: kind.GroupKind(), Namespace: namespace, Name: name}, dot > 0
}
