package process

import (
	"context"
	"os"
	"slices"
	"syscall"
	"time"

	"github.com/kwokctl/kwokctl/pkg/internal/base/interrupt"
)

// ReapOrphans reaps zombie processes if this process is PID 1 of a container,
// and so inherits every orphan. It consumes the exit status of any
// child, so the caller must have none whose status it still needs.
func ReapOrphans() {
	if os.Getpid() != 1 {
		return
	}
	for {
		if pid, _ := syscall.Wait4(-1, nil, syscall.WNOHANG, nil); pid <= 0 {
			return
		}
	}
}

// ReapOrphansEvery is ReapOrphans for a process that has children of its own, and runs until ctx ends.
// Its own children are waited for at once, so it reaps only what has been a zombie for a whole period.
func ReapOrphansEvery(ctx context.Context, period time.Duration) {
	var dead []int
	for interrupt.Sleep(ctx, period) {
		earlier := dead
		dead = slices.DeleteFunc(allProcesses(), func(pid int) bool { return !isZombie(pid) })
		for _, pid := range dead {
			if slices.Contains(earlier, pid) {
				_, _ = syscall.Wait4(pid, nil, syscall.WNOHANG, nil)
			}
		}
	}
}
