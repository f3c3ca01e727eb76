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

// A change is a command that a signal may cut short.
type change struct {
	args []string
	// prepare follows a create, and is nil if the change starts from no cluster.
	prepare func(cluster)
	// keeps says that the cluster's objects outlive it.
	keeps bool
	// span is how long it is thought to take.
	span time.Duration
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

// A blow is a signal, and whether it is for the daemon or the command.
type blow struct {
	signal syscall.Signal
	daemon bool
}

func TestSoakSignals(t *testing.T) {
	t.Parallel()
	// No script is given this port, and it is below those that kwokctl chooses.
	port := strconv.Itoa(firstPort - 1 - os.Getpid()%1000)
	create := []string{"create", "cluster", "--nodes", "1", "--kube-version", "1.36", "--kube-apiserver-port", port}
	c, all, random := cluster{sandbox: newSandbox(t), t: t}, changes(create), seeded(t)
	blows := []blow{{syscall.SIGKILL, false}, {syscall.SIGKILL, true}, {syscall.SIGINT, false}, {syscall.SIGINT, true}}

	// The two lengths have no common factor, so each change meets each blow.
	for round, misses := 0, 0; round < quickOrFull(len(all), 200); {
		change, blow := all[round%len(all)], blows[round%len(blows)]
		if change.prepare != nil {
			c.kwokctl(create...)
			c.client = c.connect()
			c.put("kept", "whole")
			change.prepare(c)
		}
		hit := c.strike(change, blow, random)
		if hit {
			round, misses = round+1, 0
		} else if misses++; misses == 20 {
			t.Fatalf("%v always ends before %+v", change.args, blow)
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

// strike runs a change and signals it on its way. If it ends too soon, its span shrinks for the next try.
func (c cluster) strike(change *change, blow blow, random *rand.Rand) (hit bool) {
	if change.span == 0 {
		change.span = 2 * time.Second
		if change.args[0] == "stop" || change.args[0] == "delete" {
			change.span /= 8
		}
	}
	began, moment := time.Now(), time.Duration(random.Float64()*float64(change.span))
	command := c.begin(change.args...)
	for pause := moment; !hit; pause = time.Millisecond {
		select {
		case <-command.done:
			if !command.end(c.t) {
				c.t.Fatal(command)
			}
			change.span = time.Since(began)
			return false
		case <-time.After(pause):
		}
		if !blow.daemon {
			hit = command.Process.Signal(blow.signal) == nil
		} else if pid := c.daemonPID(); pid > 0 {
			hit = syscall.Kill(pid, blow.signal) == nil
		}
	}
	// The span grows until a try misses, so that the last moments get their share.
	change.span += change.span / 8
	struck := time.Since(began)
	command.end(c.t)
	c.t.Logf("%+v after %s: %s", blow, struck.Round(time.Millisecond), command)
	return true
}
