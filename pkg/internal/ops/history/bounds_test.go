package history

import (
	"math"
	"math/rand/v2"
	"strconv"
	"testing"
	"time"

	autoscalingv1 "k8s.io/api/autoscaling/v1"
	corev1 "k8s.io/api/core/v1"
)

func TestPercentiles(t *testing.T) {
	for name, draw := range map[string]func(*rand.Rand) float64{
		"exponential":             func(r *rand.Rand) float64 { return 600 * r.ExpFloat64() },
		"microseconds to a month": func(r *rand.Rand) float64 { return math.Pow(10, 12.4*r.Float64()-6) },
		"mostly zero":             func(r *rand.Rand) float64 { return float64(r.IntN(10)/8) * 100 * r.Float64() },
		"constant":                func(*rand.Rand) float64 { return 7 },
	} {
		for count, tolerance := range map[int]float64{1: 0, exactInTotal: 0, exactInTotal + 1: 0.01, 50_000: 0.01} {
			t.Run(name+" "+strconv.Itoa(count), func(t *testing.T) {
				random := rand.New(rand.NewPCG(1, 2))
				var d distribution
				seconds := make([]float64, count)
				for index := range seconds {
					micros := math.Round(draw(random) * 1e6)
					seconds[index] = micros / 1e6
					d.add(time.Duration(micros)*time.Microsecond, exactInTotal)
				}
				got, want := d.durations(), exactly(seconds...)
				for _, pair := range [][2]float64{{*got.P50, *want.P50}, {*got.P90, *want.P90}, {*got.P99, *want.P99}} {
					if math.Abs(pair[0]-pair[1]) > tolerance*pair[1] {
						t.Errorf("a percentile is %v, want %v", pair[0], pair[1])
					}
				}
				same(t, "max", got.Max, want.Max)
				if math.Abs(*got.Mean-*want.Mean) > 2e-6 {
					t.Errorf("the mean is %v, want %v", *got.Mean, *want.Mean)
				}
			})
		}
	}
}

// runMonth passes that many Jobs through a cluster in 30 days, each on a node of its own.
func runMonth(jobs int) *cluster {
	random := rand.New(rand.NewPCG(3, 4))
	c := newCluster()
	for job := range jobs {
		name, each := strconv.Itoa(job), 30*24*time.Hour/time.Duration(jobs)
		wait := time.Duration(random.Int64N(int64(each)))
		c.addNode(name, "pool", "type-"+strconv.Itoa(job%2000), "0.1")
		c.addJob(name, "team-"+strconv.Itoa(job%300), "queue-"+strconv.Itoa(job%3))
		c.addPod(name, name, "1")
		c.pass(wait)
		c.runPod(name, name)
		c.pass(each - wait)
		c.finish(name)
		c.deleteNode(name)
		// The Recorder does not learn of these, as finished objects that stay must cost it nothing.
		delete(c.pods, name)
		delete(c.jobs, name)
	}
	return c
}

func TestNothingIsKeptOfFinishedObjects(t *testing.T) {
	const jobs = 20_000
	c := runMonth(jobs)
	got, r := c.history(), c.recorder
	same(t, "objects kept", len(r.pods)+len(r.PendingPods)+len(r.OpenJobs)+len(r.nodes)+len(r.unmatched.starts)+len(r.unmatched.ended), 0)
	same(t, "Jobs", got.JobCompletion.Count, jobs)
	same(t, "nodes", got.NodeUse, NodeUse{720, 72})
	same(t, "steps", len(got.Series.Nodes), 317)
	same(t, "namespaces", len(got.ByNamespace), maxNamespacesOrQueues+1)
	same(t, "Jobs of the other namespaces", got.ByNamespace[Other].JobWait.Count, jobs/300*100)
	same(t, "instance types", len(got.ByInstanceType), maxNodeGroups+1)
	same(t, "the other instance types", got.ByInstanceType[Other], NodeUse{360, 36})
}

func TestLimitsAreNoted(t *testing.T) {
	c := newCluster()
	c.addNode("a", "", "", "")
	for index := range 2 * maxAutoscalers {
		name := strconv.Itoa(index)
		c.recorder.Autoscaler(c.now, &autoscalingv1.HorizontalPodAutoscaler{ObjectMeta: c.meta(name)})
		c.editNode("a", func(node *corev1.Node) { node.Status.Allocatable = quantities("example.test/"+name, "1") })
		c.pass(time.Second)
	}
	got := c.recorder.Summary(c.now)
	same(t, "sizes", []int{len(got.History.Utilization), len(got.History.Series.HPAReplicas)}, []int{maxResources - 1, maxAutoscalers})
	same(t, "notes", got.Notes, []string{"The history has only the first 32 resources.", "The history has only the first 100 HorizontalPodAutoscalers."})
}

func BenchmarkMillionJobs(b *testing.B) {
	for b.Loop() {
		b.ReportMetric(float64(len(runMonth(1_000_000).save(b)))/(1<<20), "MiB-saved")
	}
}

func BenchmarkPod(b *testing.B) {
	c := newCluster()
	c.addNode("a", "", "", "")
	for b.Loop() {
		c.addPod("web", "", "1")
		c.editPod("web", func(pod *corev1.Pod) { pod.Spec.NodeName = "a" })
		c.pass(time.Millisecond)
		c.runPod("web", "a")
		c.deletePod("web")
	}
}
