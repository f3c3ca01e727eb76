package pod

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/kwokctl/kwokctl/pkg/internal/simulator/podruntime"
)

// The tests of test/e2e use real processes. These cover the orders of events that those cannot force.
func TestProcesses(t *testing.T) {
	const (
		runs     = "spec: {containers: [{name: app, image: real}]}"
		sidecars = "spec: {initContainers: [{name: first, image: real, restartPolicy: Always}, {name: second, image: real, restartPolicy: Always}]}"
	)
	up := podruntime.Run{StartedAt: epoch, Started: true, Ready: true}
	exited := func(exit podruntime.Exit) podruntime.Run { return podruntime.Run{StartedAt: epoch, Exit: &exit} }
	// A report replaces a container's run, or the pod is edited. want is the status, and then what the runtime is asked for.
	type report struct {
		container string
		run       podruntime.Run
		edit      string
		want      string
	}
	started := []report{{want: "Pending ContainerCreating | app#0"}, {container: "app", run: up, want: "Running running+ Ready | app#0"}}
	for _, test := range []struct {
		name    string
		pod     []string
		reports []report
	}{
		{"a Job's pod runs until its process exits", []string{job, runs}, append(started,
			report{container: "app", run: exited(podruntime.Exit{Code: 3}), want: "Failed Error3 | "})},
		{"an exit starts the next attempt", []string{runs}, append(started,
			report{container: "app", run: exited(podruntime.Exit{Code: 1}), want: "Running ContainerCreating | app#1"})},
		{"a failed probe restarts a clean exit under OnFailure", []string{runs, onFailure}, append(started,
			report{container: "app", run: exited(podruntime.Exit{Unhealthy: true}), want: "Running ContainerCreating | app#1"})},
		{"a process that went with the daemon restarts even under Never", []string{runs, never}, append(started,
			report{container: "app", want: "Running ContainerCreating | app#1"})},
		{"a fault kills the process", []string{runs, never}, append(started,
			report{edit: annotated(`fault.crash: "true"`), want: "Failed Error1 | "})},
		{"a startup probe holds the next container", []string{sidecars}, []report{
			{container: "first", run: podruntime.Run{StartedAt: epoch}, want: "Pending running PodInitializing PodInitializing | first#0"},
			{container: "first", run: up, want: "Pending running+ PodInitializing PodInitializing | first#0 second#0"},
		}},
		{"sidecars stop last, in reverse", []string{runs, sidecars}, []report{
			{container: "first", run: up, want: "Pending running+ PodInitializing PodInitializing | first#0 second#0"},
			{container: "second", run: up, want: "Pending running+ running+ PodInitializing | app#0 first#0 second#0"},
			{container: "app", run: up, edit: deleted, want: "Running running+ running+ running+ Ready | app#0! first#0 second#0"},
			{container: "app", run: exited(podruntime.Exit{}), want: "Running running+ running+ running+ Ready | app#0 first#0 second#0!"},
			{container: "second", run: exited(podruntime.Exit{}), want: "Running running+ running+ running+ Ready | app#0 first#0! second#0"},
			{container: "first", run: exited(podruntime.Exit{}), want: "Succeeded Completed0 Completed0 Completed0 | "},
		}},
		{"the sidecars of a pod that is done stop in reverse too", []string{runs, sidecars, never}, []report{
			{container: "first", run: up, want: "Pending running+ PodInitializing PodInitializing | first#0 second#0"},
			{container: "second", run: up, want: "Pending running+ running+ PodInitializing | app#0 first#0 second#0"},
			{container: "app", run: up, want: "Running running+ running+ running+ Ready | app#0 first#0 second#0"},
			{container: "app", run: exited(podruntime.Exit{}), want: "Running running+ running+ Completed0 | first#0 second#0!"},
			{container: "second", run: exited(podruntime.Exit{}), want: "Running running+ Completed0 Completed0 | first#0!"},
			{container: "first", run: exited(podruntime.Exit{}), want: "Succeeded Completed0 Completed0 Completed0 | "},
		}},
	} {
		t.Run(test.name, func(t *testing.T) {
			running := &processes{runs: func(image string) bool { return image == "real" }}
			running.Ready, running.Containers = true, map[string]podruntime.Run{}
			k := &kubelet{pod: parse(t, test.pod...), inputs: inputs{sandbox: granted, processes: running}, now: epoch}
			for i, report := range test.reports {
				if report.container != "" {
					running.Containers[report.container] = report.run
				}
				k.runUntil(t, time.Duration(i)*time.Second)
				k.edit(t, report.edit)
				k.runUntil(t, time.Duration(i)*time.Second)
				wanted := k.inputs.wanted(k.pod, next(k.pod, k.inputs, k.now).requests).Containers
				var asked []string
				for _, name := range slices.Sorted(maps.Keys(wanted)) {
					asked = append(asked, fmt.Sprint(name, "#", wanted[name].Attempt))
					if !wanted[name].StopBy.IsZero() {
						asked[len(asked)-1] += "!"
					}
				}
				if diff := cmp.Diff(report.want, show(k.pod.Status)+" | "+strings.Join(asked, " ")); diff != "" {
					t.Fatalf("after report %d (-want +got):\n%s", i, diff)
				}
			}
		})
	}
}
