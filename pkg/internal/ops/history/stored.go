package history

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// format is the version of stored. Later releases must go on reading this one.
const format = 1

// stored is the part of a Recorder that survives a restart. It names only the objects that still wait for
// something. Any other has been counted unless it is newer than NewestJob or NewestPod, so none counts twice.
type stored struct {
	Format  int           `json:"format"`
	Since   time.Time     `json:"since"`
	Saved   time.Time     `json:"saved"`
	Elapsed time.Duration `json:"elapsed"`

	NewestJob   time.Time                `json:"newestJob"`
	NewestPod   time.Time                `json:"newestPod"`
	OpenJobs    map[types.UID]*job       `json:"openJobs"`
	PendingPods map[types.UID]pendingPod `json:"pendingPods"`

	Waits       waits             `json:"waits"`
	ByNamespace map[string]*waits `json:"byNamespace"`
	ByQueue     map[string]*waits `json:"byQueue"`
	FirstJob    *time.Duration    `json:"firstJob"`
	LastJobEnd  *time.Duration    `json:"lastJobEnd"`

	// These count only objects that have ended or are gone.
	AbandonedJobs int         `json:"abandonedJobs"`
	UnpricedNodes int         `json:"unpricedNodes"`
	Disruptions   disruptions `json:"disruptions"`

	Pending        series                                 `json:"pending"`
	Running        series                                 `json:"running"`
	NodeCount      series                                 `json:"nodes"`
	Resources      map[corev1.ResourceName]*resourceTotal `json:"resources"`
	ByFleet        map[string]*nodeGroup                  `json:"byFleet"`
	ByInstanceType map[string]*nodeGroup                  `json:"byInstanceType"`
	Replicas       map[string]*series                     `json:"replicas"`
}

func newStored() stored {
	return stored{
		OpenJobs: map[types.UID]*job{}, PendingPods: map[types.UID]pendingPod{},
		ByNamespace: map[string]*waits{}, ByQueue: map[string]*waits{},
		Resources: map[corev1.ResourceName]*resourceTotal{}, Replicas: map[string]*series{},
		ByFleet: map[string]*nodeGroup{}, ByInstanceType: map[string]*nodeGroup{},
	}
}

// Load returns a Recorder that goes on from the result of a Save.
func Load(data []byte) (*Recorder, error) {
	r := New()
	if err := json.Unmarshal(data, &r.stored); err != nil {
		return nil, err
	}
	if r.Format != format {
		return nil, fmt.Errorf("it has format %d, and this release reads format %d", r.Format, format)
	}
	if r.Saved.IsZero() || r.Elapsed < 0 || r.PendingPods == nil || hasNil(r.OpenJobs) || hasNil(r.ByNamespace) || hasNil(r.ByQueue) ||
		hasNil(r.Resources) || hasNil(r.Replicas) || hasNil(r.ByFleet) || hasNil(r.ByInstanceType) {
		return nil, errors.New("a part of it is missing")
	}
	r.loaded, r.loadedOffset = r.Saved, r.Elapsed
	for _, each := range r.integrals() {
		each.restart(r.Elapsed)
	}
	return r, nil
}

func hasNil[Key comparable, Value any](entries map[Key]*Value) bool {
	return entries == nil || slices.Contains(slices.Collect(maps.Values(entries)), nil)
}

// Save encodes the history up to now.
func (r *Recorder) Save(now time.Time) ([]byte, error) {
	r.settle(now)
	r.Format, r.Saved = format, now.UTC()
	r.changed, r.savedOffset = false, r.Elapsed
	return json.Marshal(&r.stored)
}

// NeedsSave reports whether an object has changed since the last Save, or nodes have existed for a minute more.
func (r *Recorder) NeedsSave() bool {
	return r.changed || r.NodeCount.value > 0 && r.Elapsed-r.savedOffset >= time.Minute
}

// settle brings all sums over time up to now. Otherwise each is updated only when its value changes.
func (r *Recorder) settle(now time.Time) {
	r.Advance(now)
	for _, each := range r.integrals() {
		each.advance(r.Elapsed)
	}
}

func (s *stored) integrals() []integral {
	all := []integral{&s.Pending, &s.Running, &s.NodeCount}
	for _, total := range s.Resources {
		all = append(all, &total.Requested, &total.Allocatable)
	}
	for _, groups := range []map[string]*nodeGroup{s.ByFleet, s.ByInstanceType} {
		for _, group := range groups {
			all = append(all, group)
		}
	}
	for _, replicas := range s.Replicas {
		all = append(all, replicas)
	}
	return all
}

// newest is the latest of a time and the objects' creations.
func newest[Object metav1.Object](latest time.Time, objects []Object) time.Time {
	for _, object := range objects {
		latest = later(latest, object.GetCreationTimestamp().Time)
	}
	return latest
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}

// entry finds or adds a name's entry. It is nil for a new name once there are limit of them.
func entry[Name ~string, Value any](entries map[Name]*Value, name Name, limit int) *Value {
	found := entries[name]
	if found == nil && len(entries) < limit {
		found = new(Value)
		entries[name] = found
	}
	return found
}

// entryOrOther is entry, with one more entry that the names past the limit share.
func entryOrOther[Value any](entries map[string]*Value, name string, limit int) *Value {
	if found := entry(entries, name, limit); found != nil {
		return found
	}
	return entry(entries, Other, len(entries)+1)
}
