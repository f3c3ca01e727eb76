package stage

import (
	"encoding/json"
	"reflect"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kwokctl/kwokctl/pkg/internal/kube/kubestatus"
)

// maxStates bounds a search, as stages that write the time never repeat a state.
const maxStates = 64

// Gaps lists what the stages could not do for a plain pod or node if they replaced the built-in
// behaviour, as phrases such as "start a pod". A kind with no stages has no gaps.
func Gaps(stages []*Stage) []string {
	now := metav1.NewTime(time.Now())
	meta := metav1.ObjectMeta{Name: "sample", UID: "00000000-0000-0000-0000-000000000000", ResourceVersion: "1", CreationTimestamp: now}
	pod := &corev1.Pod{
		ObjectMeta: meta,
		Spec:       corev1.PodSpec{NodeName: "sample", RestartPolicy: corev1.RestartPolicyAlways, Containers: []corev1.Container{{Name: "sample", Image: "sample"}}},
		Status:     corev1.PodStatus{Phase: corev1.PodPending, Conditions: []corev1.PodCondition{{Type: corev1.PodScheduled, Status: corev1.ConditionTrue}}},
	}
	pod.Namespace = metav1.NamespaceDefault

	var gaps []string
	started := func(object runtime.Object, _ *Stage) bool {
		return object.(*corev1.Pod).Status.Phase != corev1.PodPending
	}
	if !reaches(stages, PodKind, pod, started) {
		gaps = append(gaps, "start a pod")
	}
	pod.DeletionTimestamp, pod.Status.Phase = &now, corev1.PodRunning
	if !reaches(stages, PodKind, pod, func(_ runtime.Object, by *Stage) bool { return by.Can(Delete) }) {
		gaps = append(gaps, "delete a pod")
	}
	if !MakesReady(stages, &corev1.Node{ObjectMeta: meta, Spec: corev1.NodeSpec{PodCIDR: "192.0.2.0/24"}}) {
		gaps = append(gaps, "make a node Ready")
	}
	return gaps
}

// MakesReady is false if there are Node stages, and no series of them takes node to Ready.
func MakesReady(stages []*Stage, node *corev1.Node) bool {
	return reaches(stages, NodeKind, node, func(object runtime.Object, _ *Stage) bool {
		return kubestatus.NodeReady(object.(*corev1.Node))
	})
}

// reaches searches the states of a pod or a node breadth first, and reports whether some stage leads to the goal.
func reaches(stages []*Stage, kind schema.GroupVersionKind, start runtime.Object, goal func(runtime.Object, *Stage) bool) bool {
	stages = slices.DeleteFunc(slices.Clone(stages), func(s *Stage) bool { return s.Kind != kind })
	first, err := NewObject(start)
	if err != nil || len(stages) == 0 {
		return true
	}
	states := []*Object{first}
	for i := 0; i < min(len(states), maxStates); i++ {
		for _, s := range stages {
			if matches, _ := s.Matches(states[i]); !matches {
				continue
			}
			after := s.tryOn(states[i])
			if after == nil {
				continue
			}
			// The effect of applying another object cannot be predicted.
			if s.Can(Apply) || goal(after.typed, s) {
				return true
			}
			if !slices.ContainsFunc(states, func(state *Object) bool { return reflect.DeepEqual(state.json, after.json) }) {
				states = append(states, after)
			}
		}
	}
	return false
}

// tryOn returns a pod or a node as the stage's patches leave it, or nil if one fails.
func (s *Stage) tryOn(object *Object) *Object {
	actions, err := s.Actions(object, SampleAddresses())
	if err != nil {
		return nil
	}
	document, err := json.Marshal(object.json)
	for _, action := range actions {
		if action.Verb == Patch && err == nil {
			document, err = action.patched(document, object)
		}
	}
	typed := reflect.New(reflect.TypeOf(object.typed).Elem()).Interface().(runtime.Object)
	if err != nil || json.Unmarshal(document, typed) != nil {
		return nil
	}
	after, _ := NewObject(typed) // It is nil after an error.
	return after
}
