package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"syscall"
	"time"

	"github.com/prometheus/procfs"
	"k8s.io/apimachinery/pkg/util/wait"
)

// ticksPerSecond is the unit of the CPU times in /proc (USER_HZ).
const ticksPerSecond = 100

// processes finds a cluster's processes with no knowledge of the product: they
// are those that inherited the marker variable, and their descendants.
type processes struct {
	marker string // KEY=VALUE
}

type process struct {
	proc   procfs.Proc
	stat   procfs.ProcStat
	marked bool
}

type usage struct {
	pssMiB float64
	// webhookMiB is the part of that in the pods of the scenario "running".
	webhookMiB float64
	// peakMiB sums the highest RSS that the kernel has seen of each process.
	peakMiB    float64
	cpuSeconds float64
}

func (p processes) list() ([]process, error) {
	procs, err := procfs.AllProcs()
	if err != nil {
		return nil, fmt.Errorf("list processes: %w", err)
	}
	var all []process
	for _, proc := range procs {
		stat, err := proc.Stat()
		if err != nil || stat.State == "Z" {
			continue // it has ended
		}
		env, _ := proc.Environ() // unreadable for other users' processes
		all = append(all, process{proc: proc, stat: stat, marked: slices.Contains(env, p.marker)})
	}
	return markedProcessTrees(all), nil
}

// markedProcessTrees gives the marked processes and all their descendants.
func markedProcessTrees(all []process) []process {
	var found []process
	children := map[int][]process{}
	for _, p := range all {
		if p.marked {
			found = append(found, p)
		} else {
			children[p.stat.PPID] = append(children[p.stat.PPID], p)
		}
	}
	for i := 0; i < len(found); i++ {
		found = append(found, children[found[i].stat.PID]...)
	}
	return found
}

// usage sums the memory now and the CPU time so far, with that of ended children.
func (p processes) usage() (usage, error) {
	found, err := p.list()
	if err != nil {
		return usage{}, err
	}
	if len(found) == 0 {
		return usage{}, fmt.Errorf("no process has %s in its environment: only a cluster of local processes that inherit it can be measured", p.marker)
	}
	var total usage
	for _, f := range found {
		memory, err := f.proc.ProcSMapsRollup()
		if err != nil {
			return usage{}, fmt.Errorf("read the memory of %s (pid %d): %w", f.stat.Comm, f.stat.PID, err)
		}
		status, err := f.proc.NewStatus()
		if err != nil {
			return usage{}, fmt.Errorf("read the status of %s (pid %d): %w", f.stat.Comm, f.stat.PID, err)
		}
		total.peakMiB += float64(status.VmHWM) / (1 << 20)
		total.pssMiB += float64(memory.Pss) / (1 << 20)
		if args, _ := f.proc.CmdLine(); slices.Contains(args, webhookCommand) {
			total.webhookMiB += float64(memory.Pss) / (1 << 20)
		}
		total.cpuSeconds += f.stat.CPUTime() + float64(f.stat.CUTime+f.stat.CSTime)/ticksPerSecond
	}
	return total, nil
}

// ensureGone waits for the processes to end. Those that outlast the grace
// period would disturb the next run, so they are killed and reported.
func (p processes) ensureGone(ctx context.Context, grace time.Duration) error {
	var left []process
	err := wait.PollUntilContextTimeout(ctx, 100*time.Millisecond, grace, true, func(context.Context) (done bool, err error) {
		left, err = p.list()
		return len(left) == 0, err
	})
	if !wait.Interrupted(err) {
		return err
	}
	var errs []error
	for _, f := range left {
		errs = append(errs,
			fmt.Errorf("killing %s (pid %d), which outlived `delete cluster`", f.stat.Comm, f.stat.PID),
			syscall.Kill(f.stat.PID, syscall.SIGKILL))
	}
	return errors.Join(errs...)
}
