// Package workload turns what happened in a cluster into a trace: it keeps the changes that
// people and outside programs made, and leaves the rest to the controllers of the cluster that replays it.
package workload

import (
	"bytes"
	"cmp"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/json"

	"github.com/kwokctl/kwokctl/pkg/internal/ops/replay/trace"
)

// watchSkew is how much sooner than its owner's creation an object may be seen, as each resource has its own watch.
const watchSkew = time.Second

// The kinds that formats have to tell apart too.
var (
	CronJobKind = schema.GroupKind{Group: "batch", Kind: "CronJob"}
	JobKind     = schema.GroupKind{Group: "batch", Kind: "Job"}
	PodKind     = schema.GroupKind{Kind: "Pod"}
)

// Name identifies an object at one time.
type Name struct {
	Kind            schema.GroupKind
	Namespace, Name string
}

// NameOf returns an object's name.
func NameOf(o *unstructured.Unstructured) Name {
	return Name{o.GroupVersionKind().GroupKind(), o.GetNamespace(), o.GetName()}
}

// Moment is a time in a history, with its place in the file.
type Moment struct {
	At     time.Duration
	Origin string
}

// History collects the states of objects, each object's in order. The zero value is empty.
type History struct {
	// HasAllJobs says that a CronJob with no Job in the history has had none.
	HasAllJobs bool

	objects []*object
	// byName has the objects that had a name, one after another.
	byName map[Name][]*object
	runs   []namedRun
	direct []trace.Change
	// count orders changes that have the same time.
	count int
}

// object is one object from its creation to its deletion.
type object struct {
	Name
	apiVersion string
	owner      *Name
	// states are those that differ in more than the status.
	states   []state
	deletion *state
	gone     bool
	// finished is true once a Job or a pod has ended, and over if that was so in its first state.
	finished, over bool
	// succeeded counts the pods of a Job that were done in its first state.
	succeeded int64
	runs      []Run
	hasJobs   bool
}

type state struct {
	Moment
	order int
	// json is a tenth of the decoded size.
	json []byte
}

func (s state) decode() *unstructured.Unstructured {
	decoded := &unstructured.Unstructured{}
	_ = json.Unmarshal(s.json, &decoded.Object) // It is Put's own output.
	return decoded
}

// Put adds an object as its cluster had it, and modifies it.
func (h *History) Put(moment Moment, current *unstructured.Unstructured) error {
	o := h.live(NameOf(current))
	if o == nil {
		o = h.add(current)
	}
	o.finished = o.finished || hasFinished(current)
	if len(o.states) == 0 {
		o.over = current.GetDeletionTimestamp() != nil || o.finished && moment.At == 0
	}
	if current.GetDeletionTimestamp() != nil {
		h.noteDeletion(o, moment)
	}
	if len(o.states) > 0 && (o.deletion != nil || o.finished) {
		return nil
	}
	clean(current, o)
	data, err := json.Marshal(current.Object)
	if err == nil && (len(o.states) == 0 || !bytes.Equal(data, o.states[len(o.states)-1].json)) {
		h.count++
		o.states = append(o.states, state{moment, h.count, data})
	}
	return err
}

// Delete ends an object, if there is one.
func (h *History) Delete(moment Moment, name Name) {
	if o := h.live(name); o != nil {
		h.noteDeletion(o, moment)
		o.gone = true
	}
}

// Pass adds a change to an object that the history does not have.
func (h *History) Pass(change trace.Change) { h.direct = append(h.direct, change) }

func (h *History) noteDeletion(o *object, moment Moment) {
	if o.deletion == nil {
		h.count++
		o.deletion = &state{Moment: moment, order: h.count}
	}
}

func (h *History) live(name Name) *object {
	if all := h.byName[name]; len(all) > 0 && !all[len(all)-1].gone {
		return all[len(all)-1]
	}
	return nil
}

func (h *History) add(first *unstructured.Unstructured) *object {
	o := &object{Name: NameOf(first), apiVersion: first.GetAPIVersion(), owner: ownerOf(first)}
	if o.Kind == JobKind {
		o.succeeded, _, _ = unstructured.NestedInt64(first.Object, "status", "succeeded")
	}
	if h.byName == nil {
		h.byName = map[Name][]*object{}
	}
	h.objects, h.byName[o.Name] = append(h.objects, o), append(h.byName[o.Name], o)
	return o
}

// ownerOf skips a Deployment's ReplicaSet, which a file need not have.
func ownerOf(o *unstructured.Unstructured) *Name {
	owner := metav1.GetControllerOfNoCopy(o)
	if owner == nil {
		return nil
	}
	name := &Name{schema.FromAPIVersionAndKind(owner.APIVersion, owner.Kind).GroupKind(), o.GetNamespace(), owner.Name}
	hash := o.GetLabels()[appsv1.DefaultDeploymentUniqueLabelKey]
	if deployment, found := strings.CutSuffix(name.Name, "-"+hash); found && name.Kind.String() == "ReplicaSet.apps" {
		name.Kind.Kind, name.Name = "Deployment", deployment
	}
	return name
}

// find returns the object that had a name at a time, or else the first to have it, or nil.
func (h *History) find(name Name, at time.Duration) *object {
	all := h.byName[name]
	if len(all) == 0 {
		// An owner may be cluster-scoped.
		all = h.byName[Name{Kind: name.Kind, Name: name.Name}]
	}
	if len(all) == 0 {
		return nil
	}
	later, _ := slices.BinarySearchFunc(all, at+watchSkew, func(o *object, at time.Duration) int { return cmp.Compare(o.states[0].At, at) })
	return all[max(later-1, 0)]
}

// ownerIn returns an object's controller, if the history has it.
func (h *History) ownerIn(o *object) *object {
	if o.owner == nil {
		return nil
	}
	return h.find(*o.owner, o.states[0].At)
}

// replayedAs returns the object whose replay brings o about, which may be o. A CronJob's Jobs are replayed
// themselves, as its schedule would give other times.
func (h *History) replayedAs(o *object) *object {
	// The bound is for owners that form a cycle.
	for range 100 {
		owner := h.ownerIn(o)
		if owner == nil || owner.Kind == CronJobKind && h.ownerIn(owner) == nil {
			break
		}
		o = owner
	}
	return o
}

func hasFinished(o *unstructured.Unstructured) bool {
	switch o.GroupVersionKind().GroupKind() {
	case PodKind:
		phase := text(o.Object, "status", "phase")
		return phase == "Succeeded" || phase == "Failed"
	case JobKind:
		conditions, _ := child(o.Object, "status")["conditions"].([]any)
		return slices.ContainsFunc(conditions, func(item any) bool {
			condition, _ := item.(fields)
			return condition["status"] == "True" && (condition["type"] == "Complete" || condition["type"] == "Failed")
		})
	}
	return false
}
