package handle

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/kwokctl/kwokctl/pkg/internal/base/process"
	"github.com/kwokctl/kwokctl/pkg/internal/instance/workdir"
)

const (
	maxShownLines = 15
	// minFreeBytes is what etcd preallocates for its write-ahead log.
	minFreeBytes = 128 << 20
)

// Crashed reports whether a daemon that no longer runs exited without being stopped.
func Crashed(dir workdir.Dir) bool {
	_, infoErr := os.Stat(dir.DaemonInfo())
	_, failureErr := os.Stat(dir.Failure())
	return infoErr == nil || failureErr == nil
}

// ExitReason says why a daemon exited, with the tail of its log. exit is its exit status, or nil if that
// is unknown.
func ExitReason(dir workdir.Dir, exit error) string {
	if failure, err := os.ReadFile(dir.Failure()); err == nil {
		return strings.TrimSpace(string(failure))
	}
	reason := "the cluster's daemon ended unexpectedly"
	if exit != nil {
		reason += " (" + exit.Error() + ")"
	}
	// On a full disk, the log lines that would report it are lost too.
	if free, full := DiskIsFull(dir); full {
		reason += fmt.Sprintf(", and the disk of %s has only %d MiB free: free some space, or set KWOK_WORKDIR", dir.WorkDir(), free>>20)
	}
	// Upstream's fatal errors exit the process right after they are logged.
	log := newestLog(dir)
	tail := process.Tail(log, 2000)
	// The cause comes before the goroutine dump, which may be longer than the log tail.
	if crash, _ := os.ReadFile(dir.Crash()); len(crash) > len(tail) && stackDump.Match(crash) {
		lines := strings.FieldsFunc(string(crash), func(r rune) bool { return r == '\n' })
		return fmt.Sprintf("%s; its crash report begins:\n  %s", reason, strings.Join(lines[:min(len(lines), maxShownLines)], "\n  "))
	}
	if lines := withoutStacks(tail); len(lines) > 0 {
		reason += fmt.Sprintf("; the last lines of %s:\n  %s", log, strings.Join(lines[max(len(lines)-maxShownLines, 0):], "\n  "))
	}
	return reason
}

// DiskIsFull reports whether the cluster's disk has too little space for etcd to start.
func DiskIsFull(dir workdir.Dir) (free uint64, full bool) {
	var disk unix.Statfs_t
	if unix.Statfs(string(dir), &disk) != nil || disk.Blocks == 0 {
		return 0, false
	}
	free = disk.Bavail * uint64(disk.Bsize)
	return free, free < minFreeBytes
}

var stackDump = regexp.MustCompile(`(?m)^goroutine \d+ .*\]:$`)

// withoutStacks returns the lines of a log up to its goroutine dump, which would hide the cause.
func withoutStacks(log string) []string {
	if dump := stackDump.FindStringIndex(log); dump != nil && dump[0] > 0 {
		log = log[:dump[0]]
	}
	return strings.FieldsFunc(log, func(r rune) bool { return r == '\n' })
}

func newestLog(dir workdir.Dir) string {
	newest, written := dir.Log(workdir.DaemonLog), time.Time{}
	entries, _ := os.ReadDir(dir.Logs())
	for _, entry := range entries {
		info, err := entry.Info()
		if err == nil && info.Size() > 0 && info.ModTime().After(written) && !strings.HasPrefix(entry.Name(), workdir.AuditLog) {
			newest, written = filepath.Join(dir.Logs(), entry.Name()), info.ModTime()
		}
	}
	return newest
}

// RestartIsDue reports whether the daemon has ended with a fatal error, and nobody has stopped or started the cluster since.
func RestartIsDue(dir workdir.Dir) bool {
	return dir.HasCrash() && dir.Exists() && Crashed(dir) && !DaemonRunning(dir)
}
