package container

import (
	"os"
	"path/filepath"
	"regexp"
	"strconv"

	"github.com/kwokctl/kwokctl/pkg/internal/base/process"
	"github.com/kwokctl/kwokctl/pkg/internal/instance/workdir"
)

// statusPIDs matches, in /proc/PID/status, the parent's PID and the process's PID on the host and in its container.
var statusPIDs = regexp.MustCompile(`(?ms)^PPid:\t(\d+)$.*^NSpid:\t(\d+)\t(?:\d+\t)*(\d+)$`)

// HostPIDs maps the PIDs that the daemon and its children have in the container to
// those on the host. It is empty if the engine runs them in a virtual machine.
func HostPIDs(dir workdir.Dir) map[int]int {
	pids := map[int]int{}
	daemon, _, _ := process.Holder(dir.ContainerLock())
	if daemon == 0 {
		return pids
	}
	files, _ := filepath.Glob("/proc/[0-9]*/status")
	for _, file := range files {
		status, _ := os.ReadFile(file) // The process may have ended.
		match := statusPIDs.FindStringSubmatch(string(status))
		if match == nil {
			continue
		}
		parent, _ := strconv.Atoi(match[1])
		outside, _ := strconv.Atoi(match[2])
		inside, _ := strconv.Atoi(match[3])
		if outside == daemon || parent == daemon {
			pids[inside] = outside
		}
	}
	return pids
}
