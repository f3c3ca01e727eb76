package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
)

var errTimeout = errors.New("timed out")

// A session runs the scenarios, and records the result of each in a report.
type session struct {
	options
	report *report
	stderr io.Writer
	// failed counts failures other than the peer's timeouts, which are results.
	failed int
}

func (s *session) measureAll(ctx context.Context) error {
	for round := range s.runs {
		for _, chain := range s.chains {
			for _, sub := range rotated(s.subjects, s.report.Runs) {
				log := func(line string) {
					_, _ = fmt.Fprintf(s.stderr, "run %d/%d %s: %s\n", round+1, s.runs, sub.name, line)
				}
				if err := s.measure(ctx, sub, chain, log); err != nil {
					return fmt.Errorf("run %d of %s: %w", round+1, sub.name, err)
				}
			}
		}
		s.report.Runs++
		if err := s.report.saveSamples(s.samples); err != nil {
			return err
		}
	}
	if s.failed > 0 {
		return fmt.Errorf("%d of the runs failed: the lines above say why", s.failed)
	}
	return nil
}

// rotated gives the order of one round, so that no subject always goes first.
func rotated(subjects []subject, round int) []subject {
	first := round % len(subjects)
	return slices.Concat(subjects[first:], subjects[:first])
}

// measure takes one new cluster through a chain of scenarios, and removes it.
// A scenario that fails ends only this chain, and is not an error here.
func (s *session) measure(ctx context.Context, sub subject, chain []scenario, log func(string)) error {
	c, err := newCluster(sub)
	if err != nil {
		return err
	}
	c.log = log
	defer func() {
		if err := c.remove(context.WithoutCancel(ctx)); err != nil {
			s.failed++
			log("remove the cluster: " + err.Error())
		}
	}()
	for _, step := range chain {
		failure := s.attempt(ctx, c, step)
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if err := s.report.saveSamples(s.samples); err != nil {
			return err
		}
		if failure != nil && !step.readOnly {
			break
		}
	}
	return nil
}

// attempt runs a scenario, and records its figures or why there are none.
func (s *session) attempt(ctx context.Context, c *cluster, step scenario) error {
	limited, cancel := context.WithTimeoutCause(ctx, s.timeout, errTimeout)
	defer cancel()
	name := c.subject.name
	stopProfiling, err := c.profile(ctx, s.profiles, step.name)
	if err != nil {
		s.failed++
		c.log(err.Error())
		return err
	}
	figures, err := step.run(limited, c, s.sizes)
	stopProfiling()
	for _, f := range figures {
		c.log(f.String())
	}
	if err == nil {
		if slices.Contains(s.selected, step.name) {
			s.report.add(name, step.name, figures)
		}
		return s.noteVersion(limited, c)
	}
	timedOut := errors.Is(context.Cause(limited), errTimeout)
	if timedOut {
		err = fmt.Errorf("not done within --timeout %s: %w", s.timeout, err)
	}
	c.log(fmt.Sprintf("scenario %s: %v", step.name, err))
	if ctx.Err() == nil && !errors.Is(err, errUnsupported) {
		s.report.Failures = append(s.report.Failures, failure{Subject: name, Scenario: step.name, TimedOut: timedOut, Message: err.Error()})
		if !timedOut || name != s.peer {
			s.failed++
		}
	}
	return err
}

func (s *session) noteVersion(ctx context.Context, c *cluster) error {
	if c.client == nil || s.report.Kubernetes[c.subject.name] != "" {
		return nil
	}
	version, err := c.client.Discovery().ServerVersionWithContext(ctx)
	if err != nil {
		s.failed++
		c.log("ask for the Kubernetes version: " + err.Error())
		return err
	}
	s.report.Kubernetes[c.subject.name] = version.GitVersion
	return nil
}
