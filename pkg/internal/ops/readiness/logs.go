package readiness

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/kwokctl/kwokctl/pkg/internal/base/ui"
	"github.com/kwokctl/kwokctl/pkg/internal/kube/kubestatus"
)

const (
	logLinesShown = 10
	// More lines are read than shown, so that a secret of several lines is whole when it is redacted,
	// and because Go may print the stacks of all goroutines after the message of a crash.
	logLinesRead = 10_000
	logsTimeout  = 10 * time.Second
)

// AddLogs gives each shown cause the last lines of its example's crashed container, if that really ran.
// redact, unless nil, is applied to each log. A log that cannot be read becomes a note.
func (v *Verdict) AddLogs(ctx context.Context, client kubernetes.Interface, redact func(string) string) {
	ctx, cancel := context.WithTimeout(ctx, logsTimeout)
	defer cancel()
	for index := range v.Causes[:min(len(v.Causes), causesShown)] {
		cause := &v.Causes[index]
		namespace, name, hasExample := strings.Cut(cause.Example, "/")
		if !hasExample || !slices.Contains([]Reason{CrashLoop, PodFailed, JobFailed, NotReady, InProgress}, cause.Reason) {
			continue
		}
		pods := client.CoreV1().Pods(namespace)
		pod, err := pods.Get(ctx, name, metav1.GetOptions{})
		if err != nil {
			continue // It may be gone, and most pods have no real log.
		}
		options := crashedRun(pod)
		if options == nil {
			continue
		}
		log, err := pods.GetLogs(name, options).DoRaw(ctx)
		if err != nil {
			v.Notes = append(v.Notes, shorten(fmt.Sprintf("cannot read the log of pod %s: %v", cause.Example, err), 1000))
			continue
		}
		text := string(log)
		if redact != nil {
			text = redact(text)
		}
		if cause.Log = lastLines(text); len(cause.Log) > 0 {
			cause.Container = ui.Printable(options.Container)
		}
	}
}

// crashedRun selects the latest failed run of a container that really runs and is not ready. It is nil if there is none.
func crashedRun(pod *corev1.Pod) *corev1.PodLogOptions {
	// Sidecars come last, as they are killed when the others end.
	for _, status := range slices.Concat(pod.Status.ContainerStatuses, pod.Status.InitContainerStatuses) {
		end, previous := status.State.Terminated, false
		if end == nil {
			end, previous = status.LastTerminationState.Terminated, true
		}
		if kubestatus.InSandbox(status) && !status.Ready && end != nil && end.ExitCode != 0 && end.Reason != "StartError" && !end.StartedAt.IsZero() {
			return &corev1.PodLogOptions{Container: status.Name, Previous: previous, TailLines: new(int64(logLinesRead))}
		}
	}
	return nil
}

// lastLines returns the end of a log or, if a Go program's stacks fill that, the start of its crash report.
func lastLines(log string) []string {
	var lines []string
	crash := -1
	for line := range strings.Lines(log) {
		if strings.HasPrefix(line, "panic: ") || strings.HasPrefix(line, "fatal error: ") {
			crash = len(lines)
		}
		if line = shorten(line, 1000); line != "" {
			lines = append(lines, line)
		}
	}
	first := max(len(lines)-logLinesShown, 0)
	if crash < 0 || crash >= first || !endsWithStack(lines) {
		return lines[first:]
	}
	shown := lines[crash : crash+logLinesShown-1]
	return append(shown, fmt.Sprintf("... and %d more lines", len(lines)-crash-len(shown)))
}

// stackPosition matches the second line of a frame in a goroutine's stack.
var stackPosition = regexp.MustCompile(`\.(go|s):\d+( \+0x|$)`)

// endsWithStack is false if the program went on after the crash, which then was a child's. A shell or `go run` may add a line.
func endsWithStack(lines []string) bool {
	return slices.ContainsFunc(lines[len(lines)-3:], stackPosition.MatchString)
}

// logLines starts no line with the container's text, as a CI runner would look for commands there.
func (c Cause) logLines() []string {
	if len(c.Log) == 0 {
		return nil
	}
	lines := []string{fmt.Sprintf("  last lines of container %s in pod %s:", c.Container, c.Example)}
	for _, line := range c.Log {
		lines = append(lines, "  | "+line)
	}
	return lines
}
