// Bench measures kwokctl-compatible binaries from outside, through their
// command line, the Kubernetes API and /proc. README.md describes the method.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime"
	"slices"
	"syscall"

	"github.com/spf13/pflag"
)

func main() {
	// Signals stay caught to the end, so that a second one cannot cut the cleanup short.
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	err := run(ctx, os.Args[1:], os.Stdout, os.Stderr)
	stop()
	if err != nil && !errors.Is(err, pflag.ErrHelp) {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, args []string, stdout, stderr io.Writer) error {
	opts, err := parseOptions(args, stderr)
	if err != nil {
		return err
	}
	if runtime.GOOS != "linux" {
		return errors.New("memory and CPU time are read from /proc: run this on Linux")
	}
	rep := newReport(opts)
	for round := range opts.runs {
		for _, chain := range opts.chains {
			for _, sub := range rotated(opts.subjects, round) {
				log := func(line string) {
					_, _ = fmt.Fprintf(stderr, "run %d/%d %s: %s\n", round+1, opts.runs, sub.name, line)
				}
				if err := measure(ctx, opts, sub, chain, rep, log); err != nil {
					return fmt.Errorf("run %d of %s: %w", round+1, sub.name, err)
				}
			}
		}
	}
	rep.summarize()
	if opts.json {
		return rep.writeJSON(stdout)
	}
	return rep.writeTable(stdout)
}

// rotated gives the order of one round, so that no subject always goes first.
func rotated(subjects []subject, round int) []subject {
	first := round % len(subjects)
	return slices.Concat(subjects[first:], subjects[:first])
}

// measure takes one new cluster through a chain of scenarios, and removes it.
func measure(ctx context.Context, opts options, sub subject, chain []scenario, rep *report, log func(string)) (err error) {
	ctx, cancel := context.WithTimeoutCause(ctx, opts.timeout, fmt.Errorf("not done within --timeout %s", opts.timeout))
	defer cancel()
	c, err := newCluster(sub)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, c.remove(context.WithoutCancel(ctx))) }()

	for _, s := range chain {
		figures, err := s.run(ctx, c, opts.sizes)
		if errors.Is(err, errUnsupported) {
			log(fmt.Sprintf("scenario %s: %v", s.name, err))
			break
		}
		if err != nil {
			return fmt.Errorf("scenario %s: %w", s.name, err)
		}
		for _, f := range figures {
			log(f.label + ": " + f.unit.format(f.value))
		}
		if slices.Contains(opts.selected, s.name) {
			rep.add(sub.name, figures)
		}
	}
	version, err := c.client.Discovery().ServerVersionWithContext(ctx)
	if err != nil {
		return fmt.Errorf("ask for the Kubernetes version: %w", err)
	}
	rep.Kubernetes[sub.name] = version.GitVersion
	return nil
}
