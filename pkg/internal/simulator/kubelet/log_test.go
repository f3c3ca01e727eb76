package kubelet

import (
	"net/url"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kwokctl/kwokctl/pkg/internal/simulator/pod/command"
)

func second(n int) time.Time { return time.Date(2030, 1, 1, 0, 0, n, 0, time.UTC) }

func running(since int) corev1.ContainerState {
	return corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: metav1.NewTime(second(since))}}
}

func ended(since, until int) corev1.ContainerState {
	return corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{
		StartedAt: metav1.NewTime(second(since)), FinishedAt: metav1.NewTime(second(until)), ExitCode: 3, Reason: "Error",
	}}
}

func waiting(reason string) corev1.ContainerState {
	return corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: reason}}
}

func podIn(state, last corev1.ContainerState, restarts int32) *corev1.Pod {
	return &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "web"}, Status: corev1.PodStatus{ContainerStatuses: []corev1.ContainerStatus{
		{Name: "app", Image: "img", State: state, LastTerminationState: last, RestartCount: restarts},
	}}}
}

func TestChosenRunsHistory(t *testing.T) {
	var none corev1.ContainerState
	const start, exit = "started from image img|", "exited with code 3 (Error)|"
	for name, test := range map[string]struct {
		pod      *corev1.Pod
		previous bool
		want     string
	}{
		"running":               {podIn(running(0), none, 0), false, start},
		"ended":                 {podIn(ended(0, 1), none, 0), false, start + exit},
		"restarted":             {podIn(running(2), ended(0, 1), 1), false, "restarted from image img (restart 1)|"},
		"before the restart":    {podIn(running(2), ended(0, 1), 1), true, "started|" + exit},
		"backing off":           {podIn(waiting("CrashLoopBackOff"), ended(2, 3), 1), false, "restarted (restart 1)|" + exit},
		"backing off, previous": {podIn(waiting("CrashLoopBackOff"), ended(0, 1), 0), true, "started|" + exit},
		"no previous":           {podIn(running(0), none, 0), true, `previous terminated container "app" in pod "web" not found`},
		"creating":              {podIn(waiting("ContainerCreating"), none, 0), false, `container "app" in pod "web" is waiting to start: ContainerCreating`},
		"no image":              {podIn(waiting("ErrImagePull"), none, 0), false, `container "app" in pod "web" is waiting to start: image can't be pulled`},
		"never started":         {podIn(corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{}}, none, 0), false, `container "app" in pod "web" is terminated`},
		"no status":             {&corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "web"}}, false, `container "app" in pod "web" is not available`},
	} {
		t.Run(name, func(t *testing.T) {
			var got string
			if chosen, err := chooseRun(test.pod, "app", test.previous); err != nil {
				got = err.Error()
			} else {
				for _, entry := range chosen.history() {
					got += strings.TrimPrefix(entry.text, "Simulated container app ") + "|"
				}
			}
			if got != test.want {
				t.Errorf("got %s, want %s", got, test.want)
			}
		})
	}
}

func TestFollowedRunEndsAtARestart(t *testing.T) {
	first := run{container: "app", started: second(0)}
	if later, known := first.in(podIn(running(0), ended(0, 0), 1)); !known || later.end == nil {
		t.Errorf("a restart within the second gives %+v, %t", later, known)
	}
	if _, known := first.in(podIn(running(4), ended(2, 3), 2)); known {
		t.Error("a later run is taken for the first")
	}
}

func TestOutputKeepsToTheClock(t *testing.T) {
	lines := []command.Line{{Text: "a"}, {After: 1500 * time.Millisecond, Text: "b"}, {After: 5 * time.Second, Text: "c"}}
	if entries, next := (run{started: second(0)}).output(lines, second(2)); len(entries) != 2 || !next.Equal(second(5)) {
		t.Errorf("running: %v, next at %v", entries, next)
	}
	if entries, next := (run{started: second(0), end: ended(0, 1).Terminated}).output(lines, second(9)); len(entries) != 2 || !next.IsZero() {
		t.Errorf("ended early: %v, next at %v", entries, next)
	}
}

func TestPrinterOptions(t *testing.T) {
	entries := []entry{{second(0), "one"}, {second(5), "two"}, {second(9), "three"}}
	for query, want := range map[string]string{
		"":                                 "one\ntwo\nthree\n",
		"tailLines=0":                      "",
		"tailLines=2":                      "two\nthree\n",
		"tail=1":                           "three\n",
		"tail=all":                         "one\ntwo\nthree\n",
		"limitBytes=-1":                    "",
		"tailLines=9":                      "one\ntwo\nthree\n",
		"limitBytes=6":                     "one\ntw",
		"tailLines=1&limitBytes=2":         "th",
		"sinceSeconds=5":                   "two\nthree\n",
		"sinceSeconds=9223372036854775807": "one\ntwo\nthree\n",
		"sinceTime=2030-01-01T00:00:06Z":   "three\n",
		"tailLines=1&timestamps=true":      "2030-01-01T00:00:09.000000000Z three\n",
	} {
		t.Run(query, func(t *testing.T) {
			values, _ := url.ParseQuery(query)
			options, err := readOptions(values)
			if err != nil {
				t.Fatal(err)
			}
			var out strings.Builder
			printer := newPrinter(&out, options, len(entries), second(10))
			if printer.print(entries) == nil {
				_ = printer.print(entries) // Nothing is written twice.
			}
			if out.String() != want {
				t.Errorf("got %q, want %q", &out, want)
			}
		})
	}
}
