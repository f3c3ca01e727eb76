//go:build e2e

package e2e

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"
)

// queuedJob takes a whole node. Its times are in seconds.
type queuedJob struct{ submit, duration float64 }

// TestReplayAgreesWithArithmetic compares the history of a replay with a first-come, first-served queue. Single
// waits differ from it, as the scheduler's back-off now and then lets a pod pass another.
func TestReplayAgreesWithArithmetic(t *testing.T) {
	t.Parallel()
	const hour = 3600
	// An M/M/3 queue at a load of 0.9.
	random, poisson, now := rand.New(rand.NewPCG(1, 2)), make([]queuedJob, 40), 0.0
	for i := range poisson {
		poisson[i] = queuedJob{now, math.Round(270 * random.ExpFloat64())}
		now += math.Ceil(100 * random.ExpFloat64())
	}
	for name, test := range map[string]struct {
		nodes int
		jobs  []queuedJob
	}{
		"four hours": {1, slices.Repeat([]queuedJob{{0, hour}}, 4)},
		"Poisson":    {3, poisson},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			table, free := []byte("name,submit,duration,cpu\n"), make([]float64, test.nodes)
			var waits, work float64
			for i, job := range test.jobs {
				table = fmt.Appendf(table, "job-%d,%g,%g,4\n", i, job.submit, job.duration)
				slices.Sort(free)
				wait := max(free[0]-job.submit, 0)
				free[0] = job.submit + wait + job.duration
				waits, work = waits+wait, work+job.duration
			}
			makespan := slices.Max(free)
			nodeHours := float64(test.nodes) * makespan / hour

			got := replayed(t, test.nodes, table)
			for figure, values := range map[string][2]float64{
				"mean wait":   {got.JobWaitSeconds.Mean, waits / float64(len(test.jobs))},
				"makespan":    {got.MakespanSeconds, makespan},
				"utilization": {got.Utilization["cpu"], work / hour / nodeHours},
				"node-hours":  {got.NodeHours, nodeHours},
				"cost":        {got.Cost, 2 * nodeHours},
			} {
				if math.Abs(values[0]-values[1]) > 0.02*values[1] {
					t.Errorf("the %s is %g, want %g within 2%%", figure, values[0], values[1])
				}
			}
		})
	}
}

type historyFigures struct {
	JobWaitSeconds                   struct{ Mean float64 }
	MakespanSeconds, NodeHours, Cost float64
	Utilization                      map[string]float64
}

// replayed replays a table in `kwokctl run`, on nodes of 4 cores that cost 2 an hour.
func replayed(t *testing.T, nodes int, table []byte) historyFigures {
	t.Helper()
	s := newSandbox(t)
	path := func(name string) string { return filepath.Join(string(s), name) }
	fleet := fmt.Appendf(nil, "{kind: NodeFleet, metadata: {name: pool}, spec: {replicas: %d, capacity: {cpu: 4}, annotations: {kwokctl.dev/price: '2'}}}", nodes)
	for name, content := range map[string][]byte{"fleet.yaml": fleet, "jobs.csv": table} {
		if err := os.WriteFile(path(name), content, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	// By default the scheduler tries a pod again after five minutes, which sends it to the back of the queue.
	const inOrder = "--extra-args=kube-scheduler=pod-max-in-unschedulable-pods-duration=24h"
	// On a busy machine this takes longer than other commands may.
	command := s.command(t.Context(), "run", "--clock", "virtual", inOrder, "--config", path("fleet.yaml"), "--artifacts", path("out"), "--", "kwokctl", "replay", path("jobs.csv"))
	if output, err := command.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	var report struct{ History historyFigures }
	content, err := os.ReadFile(path("out/report.json"))
	if err == nil {
		err = json.Unmarshal(content, &report)
	}
	if err != nil {
		t.Fatal(err)
	}
	return report.History
}
