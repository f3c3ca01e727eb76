//go:build e2e

package e2e

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/utils/ptr"

	"github.com/kwokctl/kwokctl/internal/testutil"
)

// timedScenario is what happens to the objects of testdata/timers.yaml that have its name as their label "scenario".
type timedScenario struct {
	name string
	// period is that of a controller which polls, and so may act that much later on one clock.
	period time.Duration
	steps  []string
}

var timedScenarios = []timedScenario{
	{"cron", 0, []string{"job 1 due", "job 1 created", "pod 1 Running", "job 1 Complete"}},
	{"backoff", 0, []string{"pod 1 Running", "pod 1 Failed", "pod 2 created", "pod 2 Failed", "pod 3 created", "pod 3 Failed", "job 1 Failed BackoffLimitExceeded"}},
	{"deadline", 0, []string{"job 1 created", "pod 1 Running", "pod 1 deleted", "job 1 Failed DeadlineExceeded"}},
	{"ttl", 0, []string{"pod 1 Running", "job 1 Complete", "job 1 deleted", "pod 1 deleted"}},
	{"crashloop", 0, []string{"pod 1 Running", "pod 1 restart 1", "pod 1 CrashLoopBackOff 1", "pod 1 restart 2", "pod 1 CrashLoopBackOff 2", "pod 1 restart 3"}},
	{"outage", 5 * time.Second, []string{"node 1 created", "node 1 Ready=Unknown", "node 1 tainted", "pod 1 deleted", "pod 2 Running"}},
	{"hpa", 15 * time.Second, []string{"deployment 1 wants 3", "pod 3 Running", "deployment 1 wants 1"}},
	{"progress", 0, []string{"deployment 1 created", "pod 1 Running", "deployment 1 ProgressDeadlineExceeded"}},
}

func TestBothClocksGiveTheSameOutcome(t *testing.T) {
	t.Parallel()
	// Times are stored in whole seconds, and on the real clock a busy machine delays the work.
	const slack = 4 * time.Second
	onReal, onVirtual := startTimers(t, "real"), startTimers(t, "virtual")
	onVirtual.kwokctl("clock", "advance", "2m")
	advanced := testutil.Must(onVirtual.clusterTime())(t)

	for _, scenario := range timedScenarios {
		want, got := onReal.await(scenario), onVirtual.await(scenario)
		for index := 1; index < len(want); index++ {
			wantGap, gotGap := want[index].at.Sub(want[index-1].at), got[index].at.Sub(got[index-1].at)
			report := t.Logf
			if (gotGap - wantGap).Abs() > scenario.period+slack {
				report = t.Errorf
			}
			report("%s: from %q to %q took %s on the real clock, and %s on the virtual one", scenario.name, want[index-1].what, want[index].what, wantGap, gotGap)
		}
		if last := got[len(got)-1]; last.at.After(advanced) {
			t.Errorf("%s: %q came at %s, after the advance to %s", scenario.name, last.what, last.at, advanced)
		}
	}
}

// timers is a cluster that runs all scenarios at once.
type timers struct {
	cluster
	clock string

	mu sync.Mutex
	// versions has every version of the scenarios' objects.
	versions []metav1.Object
}

func startTimers(t *testing.T, clock string) *timers {
	t.Helper()
	c := &timers{cluster: newCluster(t, "--nodes", "3", "--clock", clock), clock: clock}
	ctx, labelled := t.Context(), metav1.ListOptions{LabelSelector: "scenario"}
	c.record(c.client.CoreV1().Pods("").Watch(ctx, labelled))
	c.record(c.client.CoreV1().Nodes().Watch(ctx, labelled))
	c.record(c.client.BatchV1().Jobs("").Watch(ctx, labelled))
	c.record(c.client.AppsV1().Deployments("").Watch(ctx, labelled))
	c.kwokctl("kubectl", "apply", "-f", testutil.Must(filepath.Abs("testdata/timers.yaml"))(t))

	c.kwokctl("kubectl", "rollout", "status", "deployment", "outage")
	victims := testutil.Must(c.client.CoreV1().Pods("").List(ctx, metav1.ListOptions{LabelSelector: "scenario=outage"}))(t)
	const outage = `{"metadata": {"labels": {"scenario": "outage"}, "annotations": {"kwokctl.dev/fault.outage": "true"}}}`
	testutil.Must(c.client.CoreV1().Nodes().Patch(ctx, victims.Items[0].Spec.NodeName, types.MergePatchType, []byte(outage), metav1.PatchOptions{}))(t)
	return c
}

func (c *timers) record(changes watch.Interface, err error) {
	c.t.Helper()
	testutil.NoError(c.t, err)
	go func() {
		for change := range changes.ResultChan() {
			if object, is := change.Object.(metav1.Object); is {
				c.mu.Lock()
				c.versions = append(c.versions, object)
				c.mu.Unlock()
			}
		}
	}()
}

// timedStep is the first time, by the cluster's clock, that something was true of an object.
type timedStep struct {
	what string
	at   time.Time
}

// await returns a scenario's steps, which must have come in their order.
func (c *timers) await(scenario timedScenario) (steps []timedStep) {
	c.t.Helper()
	poll(func() bool {
		steps = slices.DeleteFunc(c.history(scenario.name), func(s timedStep) bool { return !slices.Contains(scenario.steps, s.what) })
		return len(steps) == len(scenario.steps)
	})
	if !slices.EqualFunc(steps, scenario.steps, func(s timedStep, what string) bool { return s.what == what }) {
		c.t.Fatalf("%s on the %s clock: want the steps %q, got %v", scenario.name, c.clock, scenario.steps, c.history(scenario.name))
	}
	return steps
}

// history is in the order of etcd's writes. It numbers the objects of each kind.
func (c *timers) history(scenario string) (steps []timedStep) {
	c.mu.Lock()
	defer c.mu.Unlock()
	revision := func(object metav1.Object) int { return testutil.Must(strconv.Atoi(object.GetResourceVersion()))(c.t) }
	slices.SortFunc(c.versions, func(a, b metav1.Object) int { return cmp.Compare(revision(a), revision(b)) })
	objects, seen := map[string][]types.UID{}, map[string]bool{}
	for _, object := range c.versions {
		if object.GetLabels()["scenario"] != scenario {
			continue
		}
		kind, facts := factsOf(object)
		if !slices.Contains(objects[kind], object.GetUID()) {
			objects[kind] = append(objects[kind], object.GetUID())
		}
		for _, fact := range facts {
			if fact.what = fmt.Sprint(kind, " ", slices.Index(objects[kind], object.GetUID())+1, " ", fact.what); !seen[fact.what] {
				seen[fact.what], steps = true, append(steps, fact)
			}
		}
	}
	return steps
}

// factsOf gives what is true of one version of an object.
func factsOf(object metav1.Object) (kind string, facts []timedStep) {
	var written time.Time
	for _, manager := range object.GetManagedFields() {
		if manager.Time != nil && manager.Time.After(written) {
			written = manager.Time.Time
		}
	}
	add := func(holds bool, format string, args ...any) {
		if holds {
			facts = append(facts, timedStep{fmt.Sprintf(format, args...), written})
		}
	}
	if due, err := time.Parse(time.RFC3339, object.GetAnnotations()[batchv1.CronJobScheduledTimestampAnnotation]); err == nil {
		facts = append(facts, timedStep{"due", due})
	}
	add(true, "created")
	if deadline := object.GetDeletionTimestamp(); deadline != nil {
		facts = append(facts, timedStep{"deleted", deadline.Add(-time.Duration(ptr.Deref(object.GetDeletionGracePeriodSeconds(), 0)) * time.Second)})
	}
	switch object := object.(type) {
	case *corev1.Pod:
		kind = "pod"
		add(true, "%s", object.Status.Phase)
		for _, container := range object.Status.ContainerStatuses {
			add(true, "restart %d", container.RestartCount)
			add(ptr.Deref(container.State.Waiting, corev1.ContainerStateWaiting{}).Reason == "CrashLoopBackOff", "CrashLoopBackOff %d", container.RestartCount)
		}
	case *corev1.Node:
		kind = "node"
		for _, condition := range object.Status.Conditions {
			add(true, "%s=%s", condition.Type, condition.Status)
		}
		add(slices.ContainsFunc(object.Spec.Taints, func(taint corev1.Taint) bool { return taint.Effect == corev1.TaintEffectNoExecute }), "tainted")
	case *batchv1.Job:
		kind = "job"
		for _, condition := range object.Status.Conditions {
			add(condition.Type == batchv1.JobComplete, "Complete")
			add(condition.Type == batchv1.JobFailed, "Failed %s", condition.Reason)
		}
	case *appsv1.Deployment:
		kind = "deployment"
		// A write to the scale has no time, but the status that follows does.
		add(object.Status.ObservedGeneration == object.Generation, "wants %d", *object.Spec.Replicas)
		for _, condition := range object.Status.Conditions {
			add(true, "%s", condition.Reason)
		}
	}
	return kind, facts
}
