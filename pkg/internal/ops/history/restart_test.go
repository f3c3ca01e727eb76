package history

import (
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/kwokctl/kwokctl/internal/testutil"
)

// playQueue runs seeded Jobs one after another, and calls between after each step.
func playQueue(seed uint64, between func(c *cluster)) History {
	random := rand.New(rand.NewPCG(seed, 0))
	c := newCluster()
	c.addNode("a", "pool", "large", "2")
	step := func() {
		c.pass(time.Duration(1+random.IntN(600)) * time.Second)
		between(c)
	}
	for job := range 20 {
		name := strconv.Itoa(job)
		c.submit(name, strconv.Itoa(1+random.IntN(4)))
		step()
		c.runPod(name, "a")
		step()
		c.finish(name)
		step()
		if random.IntN(2) == 0 {
			c.deletePod(name)
			c.deleteJob(name)
		}
	}
	return c.history()
}

func TestInterruptionsChangeNoFigure(t *testing.T) {
	for name, interrupt := range map[string]func(c *cluster){
		"stopped for a day": func(c *cluster) {
			saved := c.save(t)
			c.pass(24 * time.Hour)
			c.resume(t, saved)
		},
		"listed again": func(c *cluster) {
			listing := c.listing()
			c.recorder.Pods(c.now, listing.Pods)
			c.recorder.Jobs(c.now, listing.Jobs)
			c.recorder.Nodes(c.now, listing.Nodes)
		},
	} {
		t.Run(name, func(t *testing.T) {
			for seed := range uint64(3) {
				same(t, "history", playQueue(seed, interrupt), playQueue(seed, func(*cluster) {}))
			}
		})
	}
}

func TestMissedChangesComeFromTimestamps(t *testing.T) {
	for name, catchUp := range map[string]func(c *cluster, saved []byte){
		"after a kill": func(c *cluster, saved []byte) {
			c.pass(24 * time.Hour)
			c.resume(t, saved)
		},
		"after two kills": func(c *cluster, saved []byte) {
			c.pass(time.Hour)
			c.resume(t, saved)
			saved = c.save(t)
			c.pass(time.Hour)
			c.resume(t, saved)
		},
		"after a broken watch": func(c *cluster, _ []byte) {
			c.recorder.Jobs(c.now, c.listing().Jobs)
			c.recorder.Pods(c.now, c.listing().Pods)
		},
	} {
		t.Run(name, func(t *testing.T) {
			c := newCluster()
			c.addNode("a", "", "", "1")
			for _, job := range []string{"done", "waiting", "deleted"} {
				c.submit(job, "1")
			}
			c.runPod("done", "a")
			c.pass(10 * time.Minute)
			c.finish("done")
			saved := c.save(t)

			c.unwatched = true
			c.deletePod("deleted")
			c.deleteJob("deleted")
			c.pass(10 * time.Minute)
			c.runPod("waiting", "a")
			c.submit("unseen", "1")
			c.addPod("second", "unseen", "1")
			c.pass(5 * time.Minute)
			c.runPod("second", "a")
			c.pass(5 * time.Minute)
			c.runPod("unseen", "a")
			c.pass(30 * time.Minute)
			c.finish("unseen")
			catchUp(c, saved)

			got := c.history()
			same(t, "waits", got.Waits, Waits{JobWait: exactly(0, 1200, 300), JobCompletion: exactly(600, 2400), PodPending: exactly(0, 1200, 300, 600)})
			same(t, "unfinished", got.UnfinishedJobs, 2)
			same(t, "nodes", got.NodeUse, NodeUse{1, 1})
			same(t, "makespan", got.MakespanSeconds, new(1.0*hour))
			same(t, "pending pods", len(c.recorder.PendingPods), 0)
		})
	}
}

func TestPodThatIsPendingAgainCountsOnce(t *testing.T) {
	c := newCluster()
	c.addPod("a", "", "1")
	c.runPod("a", "node")
	c.setPhase("a", corev1.PodPending)
	c.resume(t, c.save(t))
	c.runPod("a", "node")
	same(t, "pending", c.history().PodPending, exactly(0))
}

func TestNewHistoryLeavesOutThePast(t *testing.T) {
	c := newCluster()
	c.addNode("a", "", "", "")
	for _, job := range []string{"done", "running", "waiting"} {
		c.submit(job, "1")
	}
	c.runPod("done", "a")
	c.finish("done")
	c.runPod("running", "a")
	c.pass(24 * time.Hour)
	c.start(New())
	c.pass(time.Hour)
	c.finish("running")
	c.runPod("waiting", "a")
	c.pass(time.Hour)
	c.finish("waiting")
	got := c.history()
	same(t, "waits", got.Waits, Waits{JobWait: exactly(hour), JobCompletion: exactly(2 * hour), PodPending: exactly(hour)})
	same(t, "utilization", got.Utilization["cpu"], 0.25)
	same(t, "node-hours", got.NodeHours, 2)
}

func TestNeedsSave(t *testing.T) {
	c := newCluster()
	c.addNode("a", "", "", "")
	same(t, "after a change", c.recorder.NeedsSave(), true)
	c.save(t)
	c.pass(time.Second)
	c.editNode("a", func(*corev1.Node) {})
	same(t, "after a heartbeat", c.recorder.NeedsSave(), false)
	c.recorder.Advance(c.now.Add(time.Minute))
	same(t, "a minute later", c.recorder.NeedsSave(), true)
}

func TestLoadRefuses(t *testing.T) {
	good := string(newCluster().save(t))
	for name, test := range map[string]struct{ data, want string }{
		"a part of the file": {good[:len(good)/2], "unexpected end"},
		"a later format":     {strings.Replace(good, `"format":1`, `"format":2`, 1), "format 2"},
		"a null entry":       {strings.Replace(good, `"openJobs":{}`, `"openJobs":{"a":null}`, 1), "missing"},
		"a null map":         {strings.Replace(good, `"byFleet":{}`, `"byFleet":null`, 1), "missing"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := Load([]byte(test.data))
			testutil.WantError(t, err, test.want)
		})
	}
}
