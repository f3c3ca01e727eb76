package history

import (
	"encoding/json"
	"strconv"
	"testing"
	"time"

	autoscalingv1 "k8s.io/api/autoscaling/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/kwokctl/kwokctl/internal/testutil"
	"github.com/kwokctl/kwokctl/pkg/apis/kwokctl/v1alpha1"
)

const hour = 3600

func TestFourJobsThatEachFillTheNode(t *testing.T) {
	c := newCluster()
	c.addNode("only", "pool", "large", "0.5")
	for job := range 4 {
		c.submit(strconv.Itoa(job), "4")
	}
	for job := range 4 {
		name := strconv.Itoa(job)
		c.runPod(name, "only")
		c.pass(time.Hour)
		c.finish(name)
		c.deletePod(name)
		c.deleteJob(name)
	}
	got := c.history()
	waits := Waits{
		JobWait: exactly(0, hour, 2*hour, 3*hour), JobCompletion: exactly(hour, 2*hour, 3*hour, 4*hour), PodPending: exactly(0, hour, 2*hour, 3*hour),
	}
	series := got.Series
	got.Series = Series{}
	same(t, "history", got, History{
		Since: epoch, Seconds: 4 * hour, Waits: waits, ByNamespace: map[string]Waits{"default": waits},
		Utilization: map[corev1.ResourceName]float64{"cpu": 1},
		NodeUse:     NodeUse{4, 2}, ByFleet: map[string]NodeUse{"pool": {4, 2}}, ByInstanceType: map[string]NodeUse{"large": {4, 2}},
		MakespanSeconds: new(4.0 * hour),
	})
	same(t, "step", series.StepSeconds, 64)
	same(t, "steps", len(series.PendingPods), 225)
	// The first hour ends a quarter of the way into step 56.
	same(t, "pending", series.PendingPods[55:58], []float64{3, 2.25, 2})
	same(t, "last step", []float64{series.PendingPods[224], series.RunningPods[224], series.Nodes[224], series.Utilization["cpu"][224]}, []float64{0, 1, 1, 1})
}

func TestJobWaits(t *testing.T) {
	for name, test := range map[string]struct {
		story            func(c *cluster)
		wait, completion []float64
		unfinished       int
	}{
		"suspended time counts, with fractions of a second": {story: func(c *cluster) {
			c.addJob("a", "default", "")
			c.pass(90*time.Second + 250*time.Millisecond)
			c.addPod("a", "a", "1")
			c.runPod("a", "node")
		}, wait: []float64{90.25}, unfinished: 1},
		"only the first pod ends the wait": {story: func(c *cluster) {
			c.submit("a", "1")
			c.addPod("second", "a", "1")
			c.pass(time.Second)
			c.runPod("second", "node")
			c.pass(time.Second)
			c.runPod("a", "node")
		}, wait: []float64{1}, unfinished: 1},
		"the pod is seen before its Job": {story: func(c *cluster) {
			c.addPod("a", "a", "1")
			c.runPod("a", "node")
			c.pass(time.Millisecond)
			c.addJob("a", "default", "")
		}, wait: []float64{0}, unfinished: 1},
		"the Job's end is seen before its pod runs": {story: func(c *cluster) {
			c.submit("a", "1")
			c.pass(5 * time.Second)
			c.endJob("a", batchv1.JobComplete)
			c.setPhase("a", corev1.PodSucceeded)
		}, wait: []float64{5}, completion: []float64{5}},
		"it fails with no pod having run": {story: func(c *cluster) {
			c.submit("a", "1")
			c.pass(time.Minute)
			c.setPhase("a", corev1.PodFailed)
			c.endJob("a", batchv1.JobFailed)
		}, completion: []float64{60}},
		"it is deleted while it waits": {story: func(c *cluster) {
			c.submit("a", "1")
			c.deleteJob("a")
		}, unfinished: 1},
		"it changes after its end": {story: func(c *cluster) {
			c.submit("a", "1")
			c.runPod("a", "node")
			c.finish("a")
			c.pass(time.Hour)
			c.finish("a")
		}, wait: []float64{0}, completion: []float64{0}},
	} {
		t.Run(name, func(t *testing.T) {
			c := newCluster()
			test.story(c)
			got := c.history()
			same(t, "wait", got.JobWait, exactly(test.wait...))
			same(t, "completion", got.JobCompletion, exactly(test.completion...))
			same(t, "unfinished", got.UnfinishedJobs, test.unfinished)
		})
	}
}

func TestWaitsByNamespaceAndQueue(t *testing.T) {
	c := newCluster()
	for _, job := range [][3]string{{"a", "research", "gpu"}, {"b", "research", ""}, {"c", "web", "gpu"}} {
		c.addJob(job[0], job[1], job[2])
		c.addPod(job[0], job[0], "1")
	}
	for _, name := range []string{"a", "b", "c"} {
		c.pass(10 * time.Second)
		c.runPod(name, "node")
	}
	of := func(seconds ...float64) Waits {
		return Waits{JobWait: exactly(seconds...), PodPending: exactly(seconds...)}
	}
	got := c.history()
	same(t, "namespaces", got.ByNamespace, map[string]Waits{"research": of(10, 20), "web": of(30)})
	same(t, "queues", got.ByQueue, map[string]Waits{"gpu": of(10, 30)})
}

func TestNodeHoursAndCost(t *testing.T) {
	c := newCluster()
	c.addNode("a", "cpu", "small", "0.1")
	c.addNode("b", "cpu", "large", "1")
	c.addNode("free", "cpu", "small", "0")
	c.addNode("unpriced", "", "", "")
	c.pass(2 * time.Hour)
	c.deleteNode("unpriced")
	c.deleteNode("free")
	c.editNode("b", func(node *corev1.Node) { node.Annotations[v1alpha1.PriceAnnotation] = "3" })
	for _, price := range []string{"-1", "NaN", "Inf", "$2"} {
		c.addNode(price, "", "", price)
	}
	c.pass(30 * time.Minute)
	got := c.history()
	same(t, "total", got.NodeUse, NodeUse{11, 3.75})
	same(t, "fleets", got.ByFleet, map[string]NodeUse{"cpu": {7, 3.75}, None: {4, 0}})
	same(t, "types", got.ByInstanceType, map[string]NodeUse{"small": {4.5, 0.25}, "large": {2.5, 3.5}, None: {4, 0}})
	same(t, "unpriced", got.UnpricedNodes, 5)
}

func TestUtilizationIsWeightedByTimeAndSize(t *testing.T) {
	c := newCluster()
	c.addNode("a", "", "", "")
	c.addPod("web", "", "2")
	c.addPod("waiting", "", "100")
	c.addPod("early", "", "500m")
	c.runPod("web", "a")
	c.runPod("early", "b") // Its node does not exist yet.
	c.pass(time.Hour)
	c.addNode("b", "", "", "")
	c.pass(3 * time.Hour)
	c.deleteNode("a") // Its pod stays.
	c.pass(time.Hour)
	c.deletePod("web")
	c.deletePod("early")
	c.pass(time.Hour)
	same(t, "utilization", c.history().Utilization, map[corev1.ResourceName]float64{"cpu": (2 + 3*2.5 + 0.5) / (4 + 3*8 + 4 + 4)})
	same(t, "nodes kept", len(c.recorder.nodes), 1)
}

func TestHugeQuantitiesCanBeEncoded(t *testing.T) {
	c := newCluster()
	c.addNode("a", "", "", "")
	c.addPod("huge", "", "1e999")
	c.runPod("huge", "a")
	c.pass(time.Hour)
	c.save(t)
	testutil.Must(json.Marshal(c.history()))(t)
}

func TestDisruptions(t *testing.T) {
	target := func(status corev1.ConditionStatus, reason string) func(*corev1.Pod) {
		return func(pod *corev1.Pod) {
			pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.DisruptionTarget, Status: status, Reason: reason}}
		}
	}
	suspend := func(job *batchv1.Job) { job.Spec.Suspend, job.Status.Active = new(true), 3 }
	for name, test := range map[string]struct {
		story func(c *cluster)
		want  disruptions
	}{
		"deleted": {story: func(c *cluster) { c.deletePod("a") }},
		"preempted, and still stopping": {want: disruptions{Preemptions: 1}, story: func(c *cluster) {
			c.editPod("a", target(corev1.ConditionTrue, corev1.PodReasonPreemptionByScheduler))
		}},
		"evicted, failed and deleted": {want: disruptions{Evictions: 1}, story: func(c *cluster) {
			c.editPod("a", target(corev1.ConditionTrue, "EvictionByEvictionAPI"))
			c.setPhase("a", corev1.PodFailed)
			c.deletePod("a")
		}},
		"evicted by a kubelet": {want: disruptions{Evictions: 1}, story: func(c *cluster) {
			c.editPod("a", func(pod *corev1.Pod) { pod.Status.Phase, pod.Status.Reason = corev1.PodFailed, "Evicted" })
		}},
		"the condition is taken back": {story: func(c *cluster) {
			c.editPod("a", target(corev1.ConditionTrue, "EvictionByEvictionAPI"))
			c.editPod("a", target(corev1.ConditionFalse, ""))
		}},
		"suspended by Kueue": {want: disruptions{Preemptions: 3}, story: func(c *cluster) {
			c.editJob("a", func(job *batchv1.Job) { job.Labels[queueLabel] = "batch" })
			c.editJob("a", suspend)
			c.editJob("a", suspend)
		}},
		"suspended with no queue": {story: func(c *cluster) { c.editJob("a", suspend) }},
	} {
		t.Run(name, func(t *testing.T) {
			c := newCluster()
			c.submit("a", "1")
			c.runPod("a", "node")
			test.story(c)
			for _, when := range []string{"at once", "after a restart"} {
				got := c.history()
				same(t, when, disruptions{got.Preemptions, got.Evictions}, test.want)
				c.resume(t, c.save(t))
			}
		})
	}
}

func TestAutoscalerSeries(t *testing.T) {
	c := newCluster()
	hpa := &autoscalingv1.HorizontalPodAutoscaler{ObjectMeta: c.meta("web")}
	for _, replicas := range []int32{2, 8, 2} {
		c.pass(2 * time.Second)
		hpa.Status.CurrentReplicas = replicas
		c.recorder.Autoscaler(c.now, hpa)
	}
	c.pass(1500 * time.Millisecond)
	c.recorder.AutoscalerDeleted(c.now, hpa)
	c.pass(time.Second)
	same(t, "replicas", c.history().Series.HPAReplicas, map[string][]float64{"default/web": {0, 0, 2, 2, 8, 8, 2, 1, 0}})
}
