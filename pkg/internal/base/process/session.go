package process

import (
	"context"
	"os"
	"slices"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// signalSessionScript reaches the leader's group, and where there is a /proc the rest of its session.
const signalSessionScript = `signal() {
	name=$1; kill -s "$name" -- "-$group"; missed=$?
	for stat in /proc/[0-9]*/stat; do
		read -r line <"$stat" || continue
		set -- ${line##*) }
		[ "$4" = "$group" ] && [ "$3" != "$group" ] && kill -s "$name" "${line%% *}" && missed=0
	done
	return "$missed"
}`

// Session is a program with its descendants, which do not outlive this process. Unlike a
// Group, it holds the jobs of an interactive shell too. The caller must call End.
type Session struct {
	// Exited is closed when the leader has ended.
	Exited <-chan struct{}

	leader *Group
}

// StartSession starts a program with args as its whole argv. attributes.Sys must not be nil.
func StartSession(path string, args []string, attributes *os.ProcAttr) (*Session, error) {
	attributes.Sys.Setsid = true
	leader, err := startGuarded(path, args, attributes, signalSessionScript)
	if err != nil {
		return nil, err
	}
	return &Session{Exited: leader.Exited, leader: leader}, nil
}

// ExitCode is the leader's exit code, as a shell reports it. It is valid once Exited is closed.
func (s *Session) ExitCode() int {
	status := s.leader.Status()
	if status.Signaled() {
		return 128 + int(status.Signal())
	}
	return status.ExitStatus()
}

// End sends SIGTERM to the members that are left, and SIGKILL after grace. An
// interactive shell ignores SIGTERM, so SIGHUP follows it if hangUp is set.
func (s *Session) End(grace time.Duration, hangUp bool) {
	defer s.leader.stopGuard()
	signals := []syscall.Signal{syscall.SIGTERM, syscall.SIGCONT}
	if hangUp {
		signals = append(signals, syscall.SIGHUP)
	}
	if s.signal(signals...) && !await(context.Background(), grace, func() bool { return !s.signal() }) {
		// Each round also reaches what was forked during the one before.
		await(context.Background(), killTimeout, func() bool { return !s.signal(syscall.SIGKILL) })
	}
	closedWithin(s.Exited, drainTimeout)
}

// signal reports whether any member is left.
func (s *Session) signal(signals ...syscall.Signal) bool {
	members := slices.DeleteFunc(allProcesses(), func(pid int) bool {
		its, err := unix.Getsid(pid)
		return err != nil || its != s.leader.pid || isZombie(pid)
	})
	for _, signal := range signals {
		for _, pid := range members {
			_ = syscall.Kill(pid, signal)
		}
	}
	return len(members) > 0
}
