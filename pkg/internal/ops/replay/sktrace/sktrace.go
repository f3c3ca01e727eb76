// Package sktrace reads the traces of SimKube.
package sktrace

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"slices"
	"time"

	"github.com/tinylib/msgp/msgp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/json"

	"github.com/kwokctl/kwokctl/pkg/internal/ops/replay/trace"
	"github.com/kwokctl/kwokctl/pkg/internal/ops/replay/workload"
)

const (
	maxSize = 1 << 30
	// maxSeconds is ten years.
	maxSeconds = 3653 * 24 * 60 * 60
)

// Format is a MessagePack file as `skctl export` writes it.
func Format() trace.Format {
	return trace.Format{Name: "a SimKube trace", Recognize: recognize, Read: read}
}

func recognize(name string, head []byte) bool {
	_, rest, err := msgp.ReadMapHeaderBytes(head)
	key, _, _ := msgp.ReadStringBytes(rest)
	return filepath.Ext(name) == ".sktrace" || err == nil && slices.Contains([]string{"version", "config", "events", "index", "pod_lifecycles"}, key)
}

func read(input io.Reader) (*trace.Trace, error) {
	var data bytes.Buffer
	if size, err := data.ReadFrom(io.LimitReader(input, maxSize+1)); err != nil {
		return nil, err
	} else if size > maxSize {
		return nil, fmt.Errorf("it is past the limit of %d GiB: export a shorter time", maxSize>>30)
	}
	f, err := decode(data.Bytes())
	if err != nil {
		return nil, err
	}
	if len(f.events) == 0 {
		return nil, errors.New("it has no events: export a time in which the tracer ran")
	}
	c := &converter{file: f, cronJobs: map[workload.Name][]cronJobState{}}
	if err := c.measure(); err != nil {
		return nil, err
	}
	for index, e := range f.events {
		if err := c.addEvent(workload.Moment{At: c.offset(*e.Time), Origin: fmt.Sprint("event ", index+1)}, e); err != nil {
			return nil, fmt.Errorf("event %d: %w", index+1, err)
		}
	}
	owners := slices.SortedFunc(maps.Keys(f.pods), func(a, b workload.Name) int { return cmp.Compare(fmt.Sprint(a), fmt.Sprint(b)) })
	for _, owner := range owners {
		if err := c.addPods(owner); err != nil {
			return nil, err
		}
	}
	return c.history.Trace(c.offset(c.end))
}

// converter fills a history from a file.
type converter struct {
	*file
	// start and end are in Unix time.
	start, end int64
	history    workload.History
	cronJobs   map[workload.Name][]cronJobState
}

// measure finds the first and the last time. The file does not say when the export ended.
func (c *converter) measure() error {
	for index, e := range c.events {
		switch {
		case e.Time == nil || *e.Time < 0:
			return fmt.Errorf("event %d has no ts: give it its time in Unix seconds", index+1)
		case index == 0:
			c.start = *e.Time
		case *e.Time < c.end:
			return fmt.Errorf("event %d is earlier than the one before it: sort the events by ts", index+1)
		}
		c.end = *e.Time
	}
	for _, pods := range c.pods {
		for _, pod := range pods {
			c.end = max(c.end, slices.Max(append([]int64{pod.start()}, pod.Finished...)))
		}
	}
	if c.end-c.start > maxSeconds {
		return errors.New("it is longer than the limit of ten years: check that its times are in Unix seconds")
	}
	return nil
}

// offset is 0 for a time before the start.
func (c *converter) offset(unix int64) time.Duration {
	return time.Duration(max(unix, c.start)-c.start) * time.Second
}

func (c *converter) addEvent(moment workload.Moment, e event) error {
	for index, data := range slices.Concat(e.Applied, e.Deleted) {
		object := &unstructured.Unstructured{}
		if err := json.Unmarshal(data, &object.Object); err != nil || object.GetKind() == "" || object.GetAPIVersion() == "" || object.GetName() == "" {
			return fmt.Errorf("object %d lacks an apiVersion, a kind or a metadata.name: export the trace again", index+1)
		}
		name := workload.NameOf(object)
		if index >= len(e.Applied) {
			c.history.Delete(moment, name)
			continue
		}
		switch name.Kind {
		case workload.CronJobKind:
			c.cronJobs[name] = append(c.cronJobs[name], cronJobState{moment, object.DeepCopy()})
		case workload.PodKind:
			// SimKube ends a pod whatever its policy, where a kubelet would restart it.
			policy, _, _ := unstructured.NestedString(object.Object, "spec", "restartPolicy")
			if cmp.Or(policy, "Always") == "Always" && slices.ContainsFunc(c.pods[name], func(pod lifecycle) bool { return pod.Running == nil }) {
				_ = unstructured.SetNestedField(object.Object, "OnFailure", "spec", "restartPolicy") // The API server refuses any other spec.
			}
		}
		if err := c.history.Put(moment, object); err != nil {
			return err
		}
	}
	return nil
}

func (c *converter) addPods(owner workload.Name) error {
	var runs []workload.Run
	for _, pod := range c.pods[owner] {
		run := workload.Run{At: c.offset(pod.start()), Length: c.offset(c.end) - c.offset(pod.start()), Outcome: workload.Unfinished}
		if pod.Running == nil {
			run.Length, run.Outcome = c.offset(pod.Finished[1])-run.At, workload.Finished
		}
		runs = append(runs, run)
	}
	slices.SortStableFunc(runs, func(a, b workload.Run) int { return cmp.Compare(a.At, b.At) })
	if states := c.cronJobs[owner]; states != nil {
		return c.addJobs(states, runs)
	}
	for _, run := range runs {
		c.history.Ran(owner, run)
	}
	return nil
}
