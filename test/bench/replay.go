package main

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"time"
)

// replayJobs replays a trace with a tenth of the jobs on a tenth of the nodes, and then one with all the jobs.
func replayJobs(ctx context.Context, c *cluster, n sizes) ([]figure, error) {
	if err := c.need(ctx, "replay"); err != nil {
		return nil, err
	}
	nodes := max(n.Nodes/10, 1)
	c.subject.createFlags = append([]string{"--nodes", fmt.Sprint(nodes)}, c.subject.createFlags...)
	if err := createOnVirtualClock(ctx, c); err != nil {
		return nil, err
	}
	var figures []figure
	for _, jobs := range []int{max(n.Jobs/10, 1), n.Jobs} {
		// Both have the same load, so the smaller is shorter.
		length := time.Duration(float64(n.Trace.Duration) * float64(jobs) / float64(n.Jobs))
		path := filepath.Join(c.dir, "jobs.csv")
		if err := os.WriteFile(path, jobTable(jobs, nodes, length), 0o600); err != nil {
			return nil, err
		}
		if _, err := c.kwokctl(ctx, "reset", "cluster"); err != nil {
			return nil, err
		}
		took, err := c.timed(ctx, "replay", path)
		if err == nil {
			err = verifyHistory(ctx, c, length)
		}
		if err != nil {
			return nil, err
		}
		figures = append(figures, figure{fmt.Sprintf("replay of %d jobs over %s on %d nodes", jobs, length, nodes), seconds, took.Seconds()})
	}
	return append(figures, figure{"the longer replay over the shorter", times, figures[1].value / figures[0].value}), nil
}

// jobTable has random arrivals and durations, which ask for about 70% of the nodes' cores.
func jobTable(jobs, nodes int, length time.Duration) []byte {
	const coresPerNode, meanCores, load = 32, 16.5, 0.7
	random := rand.New(rand.NewPCG(1, uint64(jobs)))
	meanDuration := load * float64(nodes) * coresPerNode / meanCores * length.Seconds() / float64(jobs)
	table := []byte("name,submit,duration,cpu,memory\n")
	for i := range jobs {
		cores := 1 + random.IntN(coresPerNode)
		table = fmt.Appendf(table, "job-%d,%.0f,%.0f,%d,%dGi\n", i, random.Float64()*length.Seconds(), 2*random.Float64()*meanDuration, cores, 4*cores)
	}
	return table
}

func verifyHistory(ctx context.Context, c *cluster, length time.Duration) error {
	output, err := c.kwokctl(ctx, "report", "-o", "json")
	if err != nil {
		return err
	}
	var report struct {
		History struct {
			MakespanSeconds float64
			UnfinishedJobs  int
		}
	}
	if err := json.Unmarshal(output, &report); err != nil {
		return err
	}
	if h := report.History; h.UnfinishedJobs > 0 || h.MakespanSeconds < length.Seconds()/2 {
		return fmt.Errorf("after a trace of %s, the history has %d unfinished Jobs and a makespan of %.0f s", length, h.UnfinishedJobs, h.MakespanSeconds)
	}
	return nil
}
