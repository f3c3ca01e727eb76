package sandbox

import (
	"fmt"
	"os"
	"time"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
)

// clockTick is the unit of the times in /proc.
const clockTick = 10 * time.Millisecond

// processes returns those in the container's mount namespace, which none of them can leave.
func (c *liveContainer) processes() ([]procfs.Proc, error) {
	namespace, err := c.mounts.Stat()
	if err != nil {
		return nil, err
	}
	all, err := procfs.AllProcs()
	var own []procfs.Proc
	for _, process := range all {
		if info, err := os.Stat(fmt.Sprintf("/proc/%d/ns/mnt", process.PID)); err == nil && os.SameFile(info, namespace) {
			own = append(own, process)
		}
	}
	return own, err
}

// killProcesses repeats until no process is left, as one may fork meanwhile.
func (c *liveContainer) killProcesses() {
	for delay := time.Millisecond; ; delay = min(2*delay, time.Second) {
		processes, err := c.processes()
		if err == nil && len(processes) == 0 {
			return
		}
		for _, process := range processes {
			_ = unix.Kill(process.PID, unix.SIGKILL)
		}
		time.Sleep(delay)
	}
}

func (c *liveContainer) usage() (total Usage, err error) {
	err = c.whileRunning(func() error {
		c.mu.Lock()
		defer c.mu.Unlock()
		processes, err := c.processes()
		if err != nil {
			return err
		}
		total.CPU = c.execCPU
		for _, process := range processes {
			if stat, err := process.Stat(); err == nil {
				total.CPU += time.Duration(int(stat.UTime+stat.STime)+stat.CUTime+stat.CSTime) * clockTick
			}
			// The proportional size counts a page that processes share only once.
			if memory, err := process.ProcSMapsRollup(); err == nil {
				total.MemoryBytes += int64(memory.Pss)
			}
		}
		// The time of a process that has ended is missing until its parent has waited for it.
		c.reportedCPU = max(c.reportedCPU, total.CPU)
		total.CPU = c.reportedCPU
		return nil
	})
	return total, err
}

func (c *liveContainer) addExecCPU(cpu time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.execCPU += cpu
}
