package process

import (
	"os"
	"syscall"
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
