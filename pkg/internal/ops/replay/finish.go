package replay

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kwokctl/kwokctl/pkg/internal/base/durations"
	"github.com/kwokctl/kwokctl/pkg/internal/base/ui"
	"github.com/kwokctl/kwokctl/pkg/internal/ops/readiness"
)

// awaitJobs begins only at the trace's end, as a watch would slow a virtual clock down.
func (p *player) awaitJobs(ctx context.Context) error {
	if len(p.written) == 0 {
		return nil
	}
	jobs, stop, err := p.follow(ctx)
	if err != nil {
		return err
	}
	defer stop()
	ended, active := p.now, p.now
	cluster := contact{ask: p.listOneJob, timeout: p.options.IdleTimeout, asked: time.Now()}
	for {
		state := jobs.state()
		p.result.Jobs, p.result.Failed = state.total-state.unfinished-len(state.deleted), state.failed
		if state.busy {
			active = p.now
		}
		switch {
		case state.unfinished == 0:
			if len(state.deleted) > 0 {
				p.options.Warn(fmt.Sprintf("%s did not finish before being deleted, such as %s", ui.Count(len(state.deleted), "job"), state.deleted[0]))
			}
			return nil
		case p.now.Sub(active) >= p.options.IdleTimeout:
			return p.explain(ctx, jobs, fmt.Sprintf("can never run, as none has run for %s: remove the causes, or allow more time with --idle-timeout", durations.Format(p.options.IdleTimeout)))
		case p.options.Timeout > 0 && p.now.Sub(ended) >= p.options.Timeout:
			return p.explain(ctx, jobs, fmt.Sprintf("did not finish within --timeout %s of the trace's end: allow more time", durations.Format(p.options.Timeout)))
		}
		elapsed := p.now.Sub(p.start)
		p.show(fmt.Sprintf("%d/%d jobs finished, at %s", p.result.Jobs, state.total, formatRounded(elapsed)), float64(p.result.Jobs)/float64(state.total))
		// Longer steps are cheaper, and add at most a two-thousandth to the run.
		err := p.until(ctx, p.now.Add(max(p.clock.Step, min(elapsed/2000, time.Minute))))
		if err == nil {
			err = cluster.check(ctx, p.now)
		}
		if err != nil {
			return fmt.Errorf("%w, with %s unfinished", err, ui.Count(state.unfinished, "job"))
		}
	}
}

func (p *player) listOneJob(ctx context.Context) error {
	_, err := p.metadata.Resource(jobs).List(ctx, metav1.ListOptions{Limit: 1})
	return err
}

// explain names the unfinished jobs, each with the causes that `wait` would give.
func (p *player) explain(ctx context.Context, jobs *tracker, problem string) error {
	causes := map[string]string{}
	objects, err := readiness.Gather(ctx, readiness.Client{Typed: p.typed}, readiness.Scope{})
	if err == nil {
		for _, workload := range readiness.Judge(objects).Stuck {
			causes[workload.String()] = strings.Join(workload.Causes, "; ")
		}
	}
	unfinished := slices.SortedFunc(maps.Values(jobs.snapshot()), func(a, b job) int {
		return cmp.Or(cmp.Compare(len(a.origin), len(b.origin)), cmp.Compare(a.origin, b.origin), cmp.Compare(a.name, b.name))
	})
	lines := make([]string, len(unfinished))
	for i, j := range unfinished {
		lines[i] = withOrigin(j.origin, j.name) + ": " + cmp.Or(causes[j.name], "it has not finished: see whether its controller runs")
	}
	return errors.Join(fmt.Errorf("%s %s:%s", ui.Count(len(unfinished), "job"), problem, listed(lines)), err)
}
