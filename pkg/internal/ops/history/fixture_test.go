package history

import (
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kwokctl/kwokctl/internal/testutil"
	"github.com/kwokctl/kwokctl/pkg/apis/kwokctl/v1alpha1"
)

var epoch = time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC)

// cluster holds objects as an API server does, and tells a Recorder of their changes unless it is unwatched.
type cluster struct {
	recorder  *Recorder
	now       time.Time
	unwatched bool
	nodes     map[string]*corev1.Node
	jobs      map[string]*batchv1.Job
	pods      map[string]*corev1.Pod
}

func newCluster() *cluster {
	c := &cluster{now: epoch, nodes: map[string]*corev1.Node{}, jobs: map[string]*batchv1.Job{}, pods: map[string]*corev1.Pod{}}
	c.start(New())
	return c
}

func (c *cluster) listing() Listing {
	return Listing{Nodes: slices.Collect(maps.Values(c.nodes)), Jobs: slices.Collect(maps.Values(c.jobs)), Pods: slices.Collect(maps.Values(c.pods))}
}

func (c *cluster) start(recorder *Recorder) {
	c.recorder, c.unwatched = recorder, false
	recorder.Start(c.now, c.now, c.listing())
}

func (c *cluster) save(t testing.TB) []byte { return testutil.Must(c.recorder.Save(c.now))(t) }

func (c *cluster) resume(t testing.TB, saved []byte) { c.start(testutil.Must(Load(saved))(t)) }

func (c *cluster) pass(duration time.Duration) { c.now = c.now.Add(duration) }

func (c *cluster) history() History { return c.recorder.Summary(c.now).History }

func (c *cluster) stamp() metav1.Time { return metav1.NewTime(c.now.Truncate(time.Second)) }

func (c *cluster) meta(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{
		Namespace: "default", Name: name, UID: types.UID(name), CreationTimestamp: c.stamp(),
		Labels: map[string]string{}, Annotations: map[string]string{},
	}
}

func tell[Object any](c *cluster, method func(*Recorder, time.Time, Object), object Object) {
	if !c.unwatched {
		method(c.recorder, c.now, object)
	}
}

func quantities(pairs ...string) corev1.ResourceList {
	list := corev1.ResourceList{}
	for pair := range slices.Chunk(pairs, 2) {
		list[corev1.ResourceName(pair[0])] = resource.MustParse(pair[1])
	}
	return list
}

// addNode makes a node of 4 cores.
func (c *cluster) addNode(name, fleet, instanceType, price string) {
	c.nodes[name] = &corev1.Node{ObjectMeta: c.meta(name), Status: corev1.NodeStatus{Allocatable: quantities("cpu", "4", "hugepages-2Mi", "0")}}
	c.editNode(name, func(node *corev1.Node) {
		node.Labels[v1alpha1.FleetLabel], node.Labels[corev1.LabelInstanceTypeStable] = fleet, instanceType
		node.Annotations[v1alpha1.PriceAnnotation] = price
	})
}

func (c *cluster) editNode(name string, edit func(*corev1.Node)) {
	edit(c.nodes[name])
	tell(c, (*Recorder).Node, c.nodes[name])
}

func (c *cluster) deleteNode(name string) {
	tell(c, (*Recorder).NodeDeleted, c.nodes[name])
	delete(c.nodes, name)
}

func (c *cluster) addJob(name, namespace, queue string) {
	c.jobs[name] = &batchv1.Job{ObjectMeta: c.meta(name)}
	c.editJob(name, func(job *batchv1.Job) { job.Namespace, job.Labels[queueLabel] = namespace, queue })
}

func (c *cluster) editJob(name string, edit func(*batchv1.Job)) {
	edit(c.jobs[name])
	tell(c, (*Recorder).Job, c.jobs[name])
}

func (c *cluster) endJob(name string, how batchv1.JobConditionType) {
	c.editJob(name, func(job *batchv1.Job) {
		job.Status.Conditions = []batchv1.JobCondition{{Type: how, Status: corev1.ConditionTrue, LastTransitionTime: c.stamp()}}
	})
}

func (c *cluster) deleteJob(name string) {
	tell(c, (*Recorder).JobDeleted, c.jobs[name])
	delete(c.jobs, name)
}

// addPod makes a pending pod, which belongs to a Job unless that is empty.
func (c *cluster) addPod(name, job, cpu string) {
	c.pods[name] = &corev1.Pod{ObjectMeta: c.meta(name)}
	c.editPod(name, func(pod *corev1.Pod) {
		pod.Spec.Containers = []corev1.Container{{Resources: corev1.ResourceRequirements{Requests: quantities("cpu", cpu)}}}
		pod.Status.Phase = corev1.PodPending
		if job != "" {
			pod.OwnerReferences = []metav1.OwnerReference{{APIVersion: "batch/v1", Kind: "Job", UID: types.UID(job), Controller: new(true)}}
		}
		if owner := c.jobs[job]; owner != nil {
			pod.Namespace = owner.Namespace
		}
	})
}

func (c *cluster) editPod(name string, edit func(*corev1.Pod)) {
	edit(c.pods[name])
	tell(c, (*Recorder).Pod, c.pods[name])
}

func (c *cluster) runPod(name, node string) {
	c.editPod(name, func(pod *corev1.Pod) {
		pod.Spec.NodeName, pod.Status.Phase = node, corev1.PodRunning
		pod.Status.ContainerStatuses = []corev1.ContainerStatus{{State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: c.stamp()}}}}
	})
}

func (c *cluster) setPhase(name string, phase corev1.PodPhase) {
	c.editPod(name, func(pod *corev1.Pod) { pod.Status.Phase = phase })
}

func (c *cluster) deletePod(name string) {
	tell(c, (*Recorder).PodDeleted, c.pods[name])
	delete(c.pods, name)
}

// submit and finish are for a Job with one pod of the same name.
func (c *cluster) submit(name, cpu string) {
	c.addJob(name, "default", "")
	c.addPod(name, name, cpu)
}

func (c *cluster) finish(name string) {
	c.setPhase(name, corev1.PodSucceeded)
	c.endJob(name, batchv1.JobComplete)
}

func same[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateApprox(1e-9, 1e-9), cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

// exactly is the plain computation of Durations.
func exactly(seconds ...float64) Durations {
	if len(seconds) == 0 {
		return Durations{}
	}
	sorted, sum := slices.Sorted(slices.Values(seconds)), 0.0
	for _, each := range sorted {
		sum += each
	}
	at := func(percent int) *float64 {
		rank := 1
		for rank*100 < percent*len(sorted) {
			rank++
		}
		return &sorted[rank-1]
	}
	return Durations{Count: len(sorted), P50: at(50), P90: at(90), P99: at(99), Max: at(100), Mean: new(round(sum/float64(len(sorted)), 6))}
}
