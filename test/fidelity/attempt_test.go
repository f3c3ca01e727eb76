//go:build e2e && linux

package fidelity

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"
)

const (
	// quiet is how long both sides must stay as they are. A kubelet looks at its runtime once a second, and here syncs as often.
	quiet = 2500 * time.Millisecond
	// settleTimeout is how long sides that differ get to change. A node's images are listed every 30 s, and its pressure ends after 40 s.
	settleTimeout, nodeSettleTimeout = 14 * time.Second, 55 * time.Second
	// stepLimit ends a step whose pods never stop changing.
	stepLimit = 90 * time.Second
	// backoffMargin is how long before a backoff ends the next step must be made. The sides' timers differ by a second or two.
	backoffMargin = 4 * time.Second
	// In a timed step, the kubelet may be this much later or earlier. It takes seconds to see a change, unmount volumes and write.
	maxLag, maxLead = 4500 * time.Millisecond, 1500 * time.Millisecond
)

// attempt is one run of a scenario.
type attempt struct {
	scenario
	places [2]place
	known  *knownDifferences
	// reboot returns once the shared nodes have been asked to reboot.
	reboot func()
	// listed are the differences that the list explains.
	listed []string
}

func (a *attempt) unlisted(lines []string) []string {
	return slices.DeleteFunc(slices.Clone(lines), func(line string) bool { return a.known.find(a.Name, line) >= 0 })
}

// run returns the differences that the list does not explain.
func (a *attempt) run(ctx context.Context) ([]string, error) {
	for _, p := range a.places {
		if err := p.createNamespace(ctx); err != nil {
			return nil, err
		}
		defer p.clear(ctx)
	}
	for number, s := range a.Steps {
		if s.Reboot {
			a.reboot()
		}
		var (
			errs [2]error
			both sync.WaitGroup
		)
		for side, p := range a.places {
			both.Go(func() { errs[side] = p.apply(ctx, s) })
		}
		both.Wait()
		if err := errors.Join(errs[:]...); err != nil {
			return nil, fmt.Errorf("step %d: %w", number+1, err)
		}
		lines := a.settle(s, number == len(a.Steps)-1)
		if found := a.unlisted(lines); len(found) > 0 {
			return append([]string{fmt.Sprintf("after step %d:", number+1)}, found...), nil
		}
		a.listed = append(a.listed, lines...)
	}
	theirs, own := a.places[kubelet].history(), a.places[ours].history()
	var lines []string
	for name := range theirs.pods {
		sequences := [2][]fields{a.places[kubelet].statuses(name, theirs.pods[name]), a.places[ours].statuses(name, own.pods[name])}
		lines = append(lines, differInSequence(sequences, a.unlisted)...)
	}
	a.listed = append(a.listed, lines...)
	return a.unlisted(lines), nil
}

// settle waits until the sides agree, or have had their time to, and returns how they differ.
func (a *attempt) settle(s step, last bool) (lines []string) {
	began, limit := time.Now(), settleTimeout
	if a.Node != nil || s.Reboot {
		limit = nodeSettleTimeout
	}
	for ; ; time.Sleep(500 * time.Millisecond) {
		theirs, own := a.places[kubelet].history(), a.places[ours].history()
		still := min(time.Since(began), time.Since(theirs.changed()), time.Since(own.changed()))
		overdue := time.Since(began) > stepLimit
		if !overdue && (still < quiet || time.Since(began) < s.Wait.Duration || theirs.nearBackoffEnd() || own.nearBackoffEnd()) {
			continue
		}
		states := [2]fields{a.places[kubelet].state(a.Node != nil), a.places[ours].state(a.Node != nil)}
		lines = differ(states)
		if !last {
			lines = slices.DeleteFunc(lines, func(line string) bool { return strings.HasPrefix(line, "node.status.images") })
		}
		for _, text := range s.Shows {
			if !states[kubelet].shows(text) {
				lines = append(lines, fmt.Sprintf("%s %q", notShown, text))
			}
		}
		if len(a.unlisted(lines)) > 0 && still < limit && !overdue {
			continue
		}
		if gap := theirs.changed().Sub(own.changed()); s.Timed && (gap > maxLag || gap < -maxLead) {
			lines = append(lines, fmt.Sprintf("timing: the kubelet got there %s after us", gap.Round(time.Second/10)))
		}
		return lines
	}
}

const notShown = "the kubelet does not show"

// shows looks for text in the lines "path=value".
func (f fields) shows(text string) bool {
	for path, value := range f {
		if strings.Contains(path+"="+value, text) {
			return true
		}
	}
	return false
}

func (h history) nearBackoffEnd() bool {
	for _, versions := range h.pods {
		status := versions[len(versions)-1].pod.Status
		for i, c := range slices.Concat(status.InitContainerStatuses, status.ContainerStatuses) {
			var end time.Time
			if waiting := c.State.Waiting; waiting != nil && waiting.Reason == "CrashLoopBackOff" {
				backoff, _ := time.ParseDuration(strings.Fields(waiting.Message)[1]) // Another text gives 0, and differs anyway.
				end = c.LastTerminationState.Terminated.FinishedAt.Add(backoff)
			} else if exit := c.State.Terminated; exit != nil && exit.ExitCode == 0 && c.RestartCount > 0 && i < len(status.InitContainerStatuses) {
				end = exit.FinishedAt.Add(5 * time.Second << c.RestartCount) // Such a sidecar does not show its backoff.
			}
			// A backoff that is long over is held up by something else.
			if !end.IsZero() && time.Until(end).Abs() < backoffMargin {
				return true
			}
		}
	}
	return false
}
