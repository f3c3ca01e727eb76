package workload

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kwokctl/kwokctl/pkg/internal/base/ui"
	"github.com/kwokctl/kwokctl/pkg/internal/ops/replay/trace"
	"github.com/kwokctl/kwokctl/pkg/internal/ops/snapshot"
)

// step is a change that is kept small until it is asked for.
type step struct {
	state
	action trace.Action
	object *object
	each   []trace.PodAnnotations
}

// builder makes one trace.
type builder struct {
	*History
	steps         []step
	prerequisites prerequisites
	// leftOut has the kinds that the user should know are missing, and guessed the objects with unknown run times.
	leftOut sets.Set[string]
	guessed []string
}

// Trace ends the history, which took that long.
func (h *History) Trace(length time.Duration) (*trace.Trace, error) {
	for _, run := range h.runs {
		if o := h.find(run.of, run.At); o != nil {
			o = h.replayedAs(o)
			o.runs = append(o.runs, run.Run)
		}
	}
	for _, o := range h.objects {
		if owner := h.ownerIn(o); owner != nil && o.Kind == JobKind {
			owner.hasJobs = true
		}
	}
	b := &builder{History: h, leftOut: sets.New[string]()}
	for _, o := range h.objects {
		if err := b.add(o); err != nil {
			return nil, fmt.Errorf("%s: %w", o.states[0].Origin, err)
		}
	}
	if len(b.steps)+len(h.direct) == 0 {
		return nil, errors.New("it has no workload and no change to replay: record again while the cluster has some")
	}
	slices.SortStableFunc(b.steps, func(x, y step) int { return cmp.Or(cmp.Compare(x.At, y.At), cmp.Compare(x.order, y.order)) })
	return &trace.Trace{Changes: merged(b.steps, h.direct), Prerequisites: b.prerequisites.objects(), Length: length, Warnings: b.warnings()}, nil
}

func (b *builder) warnings() (warnings []string) {
	if len(b.leftOut) > 0 {
		warnings = append(warnings, fmt.Sprintf("left out every %s, as those would act on top of their recorded effects", strings.Join(sets.List(b.leftOut), ", ")))
	}
	if len(b.guessed) > 0 {
		warnings = append(warnings, fmt.Sprintf("it does not have the end of the pods of %s, such as %s, so those run only as long as they were seen to",
			ui.Count(len(b.guessed), "object"), b.guessed[0]))
	}
	return append(warnings, b.prerequisites.warnings()...)
}

// isReplayed is false of what a cluster makes for itself.
func (b *builder) isReplayed(o *object) bool {
	if o.over || b.replayedAs(o) != o || o.owner != nil && o.owner.Kind.String() == "Node" {
		return false
	}
	first := o.states[0].decode()
	switch o.Kind.String() {
	case "Event", "Event.events.k8s.io", "Lease.coordination.k8s.io", "Endpoints", "EndpointSlice.discovery.k8s.io", "IPAddress.networking.k8s.io",
		"CertificateSigningRequest.certificates.k8s.io", "VolumeAttachment.storage.k8s.io", "APIService.apiregistration.k8s.io":
		return false
	case "HorizontalPodAutoscaler.autoscaling", "MutatingWebhookConfiguration.admissionregistration.k8s.io", "ValidatingWebhookConfiguration.admissionregistration.k8s.io":
		b.leftOut.Insert(o.Kind.Kind)
		return false
	case "PersistentVolume":
		return first.GetAnnotations()["pv.kubernetes.io/provisioned-by"] == ""
	}
	return !snapshot.IsClusterManaged(o.Kind, &metav1.ObjectMeta{Namespace: o.Namespace, Name: o.Name.Name, Labels: first.GetLabels(), Annotations: first.GetAnnotations()})
}

func (b *builder) add(o *object) error {
	if !b.isReplayed(o) || b.prerequisites.take(o) {
		return nil
	}
	lifetimes := lifetimesOf(o)
	if lifetimes.guessed {
		b.guessed = append(b.guessed, o.Kind.Kind+" "+path.Join(o.Namespace, o.Name.Name))
	}
	owner := b.ownerIn(o)
	var previous []byte
	expires := owner != nil
	for _, s := range o.states {
		current := s.decode()
		b.prerequisites.noteNeeds(current)
		lifetimes.applyTo(current)
		b.adapt(o, current)
		data, err := current.MarshalJSON()
		if err != nil {
			return err
		}
		next := step{state: s, action: firstAction(o, current), object: o, each: lifetimes.each}
		if next.json = data; previous != nil {
			next.action, next.each = trace.Patch, nil
			if next.json, err = jsonpatch.CreateMergePatch(previous, data); err != nil {
				return err
			}
		}
		// A Job comes after its CronJob, whichever was seen first.
		if owner != nil && next.At <= owner.states[0].At {
			next.At, next.order = owner.states[0].At, next.order+b.count
		}
		if previous = data; string(next.json) != "{}" {
			b.steps = append(b.steps, next)
		}
		expires = expires || child(current.Object, "spec")["ttlSecondsAfterFinished"] != nil
	}
	switch reused := b.isNameReused(o); {
	case o.deletion == nil:
	case o.finished && expires && !reused:
		// A controller deletes such a Job once it has finished in the replay too, which may be later.
	case o.Kind.String() == "Namespace" && reused:
		// It might still be terminating when it is to come back. Its objects have deletions of their own.
	default:
		b.steps = append(b.steps, step{state: *o.deletion, action: trace.Delete, object: o})
	}
	return nil
}

func (b *builder) isNameReused(o *object) bool {
	all := b.byName[o.Name]
	return all[len(all)-1] != o
}

// firstAction does not let an old Job pass for a new one, nor masked values replace real ones.
func firstAction(o *object, first *unstructured.Unstructured) trace.Action {
	if o.Kind == JobKind || o.Kind == PodKind || first.GetAnnotations()[snapshot.ValuesLeftOut] != "" {
		return trace.Create
	}
	return trace.Apply
}

// adapt makes the edits that depend on the rest of the history.
func (b *builder) adapt(o *object, current *unstructured.Unstructured) {
	spec := child(current.Object, "spec")
	switch {
	case spec == nil:
	case o.Kind == CronJobKind && (o.hasJobs || b.HasAllJobs):
		spec["suspend"] = true
	case o.Kind == JobKind:
		if owner := b.ownerIn(o); owner != nil {
			current.SetOwnerReferences([]metav1.OwnerReference{{APIVersion: owner.apiVersion, Kind: owner.Kind.Kind, Name: owner.Name.Name, Controller: new(true)}})
		}
	case o.Kind == PodKind:
		// Admission sets these from the pod's classes, and refuses other values.
		remove(spec, "priority", "preemptionPolicy", "overhead")
		if b.byName[Name{Kind: nodeKind, Name: text(spec, "nodeName")}] == nil {
			delete(spec, "nodeName")
		}
	}
}

// merged yields two lists that are each ordered by time.
func merged(steps []step, direct []trace.Change) func(func(trace.Change, error) bool) {
	return func(yield func(trace.Change, error) bool) {
		for steps, direct := steps, direct; len(steps)+len(direct) > 0; {
			var change trace.Change
			if len(steps) == 0 || len(direct) > 0 && direct[0].At <= steps[0].At {
				change, direct = direct[0], direct[1:]
			} else {
				change, steps = steps[0].change(), steps[1:]
			}
			if !yield(change, nil) {
				return
			}
		}
	}
}

func (s step) change() trace.Change {
	change := trace.Change{At: s.At, Action: s.action, Origin: s.Origin, Pods: s.each}
	if s.action == trace.Create || s.action == trace.Apply {
		change.Object = s.decode()
		return change
	}
	change.Object = named(s.object.apiVersion, s.object.Name)
	if s.action == trace.Patch {
		change.Patch, change.PatchType = s.json, types.MergePatchType
	}
	return change
}

func named(apiVersion string, name Name) *unstructured.Unstructured {
	o := &unstructured.Unstructured{}
	o.SetAPIVersion(apiVersion)
	o.SetKind(name.Kind.Kind)
	o.SetNamespace(name.Namespace)
	o.SetName(name.Name)
	return o
}
