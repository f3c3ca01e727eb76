//go:build e2e

package e2e

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/kwokctl/kwokctl/internal/testutil"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// A change is a command that a signal may interrupt.
type change struct {
	args []string
	// prepare follows a create, and is nil if the change starts from no cluster.
	prepare func(cluster)
	// keeps says that the cluster's objects outlive it.
	keeps bool
	// duration is an estimate of how long it takes.
	duration time.Duration
}

func changes(create []string) []*change {
	running := func(cluster) {}
	return []*change{
		{args: create},
		{args: []string{"start", "cluster"}, keeps: true, prepare: func(c cluster) { c.kwokctl("stop", "cluster") }},
		{args: []string{"stop", "cluster"}, keeps: true, prepare: running},
		{args: []string{"delete", "cluster"}, prepare: running},
		{args: []string{"upgrade", "cluster", "--kube-version", "1.37"}, keeps: true, prepare: running},
		{args: []string{"snapshot", "restore", "--path", "saved.db"}, keeps: true, prepare: func(c cluster) {
			testutil.NoError(c.t, os.RemoveAll(filepath.Join(string(c.sandbox), "saved.db")))
			c.kwokctl("snapshot", "save", "--path", "saved.db")
		}},
		{args: []string{"reset", "cluster"}, prepare: running},
	}
}

// An interruption is a signal for the daemon or for the command.
type interruption struct {
	signal syscall.Signal
	daemon bool
}

func TestSoakSignals(t *testing.T) {
	t.Parallel()
	// No script is given this port, and it is below those that kwokctl chooses.
	port := strconv.Itoa(firstPort - 1 - os.Getpid()%1000)
	create := []string{"create", "cluster", "--nodes", "1", "--kube-version", "1.36", "--kube-apiserver-port", port}
	c, all, random := cluster{sandbox: newSandbox(t), t: t}, changes(create), seeded(t)
	interruptions := []interruption{{syscall.SIGKILL, false}, {syscall.SIGKILL, true}, {syscall.SIGINT, false}, {syscall.SIGINT, true}}

	// The two lengths have no common factor, so each change meets each interruption.
	for round, misses := 0, 0; round < quickOrFull(len(all), 200); {
		change, interruption := all[round%len(all)], interruptions[round%len(interruptions)]
		if change.prepare != nil {
			c.kwokctl(create...)
			c.client = c.connect()
			c.put("kept", "whole")
			change.prepare(c)
		}
		hit := c.signalDuring(change, interruption, random)
		if hit {
			round, misses = round+1, 0
		} else if misses++; misses == 20 {
			t.Fatalf("%v always ends before %+v", change.args, interruption)
		}

		c.kwokctl("get", "clusters")
		if random.IntN(4) > 0 {
			c.kwokctl(create...)
			c.client = c.connect()
			c.mustWork()
			if change.keeps {
				testutil.Must(c.client.CoreV1().ConfigMaps(metav1.NamespaceDefault).Get(t.Context(), "kept", metav1.GetOptions{}))(t)
			}
		}
		c.mustLeaveNothing()
		mustBeFree(t, "127.0.0.1:"+port)
	}
}

// signalDuring runs a change and signals it before it ends. If it ends too soon, its duration shrinks for the next try.
func (c cluster) signalDuring(change *change, interruption interruption, random *rand.Rand) (hit bool) {
	if change.duration == 0 {
		change.duration = 2 * time.Second
		if change.args[0] == "stop" || change.args[0] == "delete" {
			change.duration /= 8
		}
	}
	began, moment := time.Now(), time.Duration(random.Float64()*float64(change.duration))
	command := c.begin(change.args...)
	for pause := moment; !hit; pause = time.Millisecond {
		select {
		case <-command.done:
			if !command.end(c.t) {
				c.t.Fatal(command)
			}
			change.duration = time.Since(began)
			return false
		case <-time.After(pause):
		}
		if !interruption.daemon {
			hit = command.Process.Signal(interruption.signal) == nil
		} else if pid := c.daemonPID(); pid > 0 {
			hit = syscall.Kill(pid, interruption.signal) == nil
		}
	}
	// The duration grows until a try misses, so that the end of the command is covered too.
	change.duration += change.duration / 8
	signalled := time.Since(began)
	command.end(c.t)
	c.t.Logf("%+v after %s: %s", interruption, signalled.Round(time.Millisecond), command)
	return true
}
