package process

import (
	"context"
	"os"
	"slices"
	"syscall"
	"time"

	"github.com/kwokctl/kwokctl/pkg/internal/base/interrupt"
)

// ReapOrphans collects the processes that have ended, if this one is a
// container's first and so inherits every orphan. It takes the status of any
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

// ReapStrays is ReapOrphans for a process that has children of its own, and lasts until ctx ends.
// Those are collected the moment that they end, so it takes only what has been dead for a whole period.
func ReapStrays(ctx context.Context, period time.Duration) {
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
