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
	if len(args) == 2 && args[0] == webhookCommand {
		return serveWebhook(ctx, args[1])
	}
	opts, err := parseOptions(args, stderr)
	if err != nil {
		return err
	}
	if runtime.GOOS != "linux" {
		return errors.New("memory and CPU time are read from /proc: run this on Linux")
	}
	rep, err := openReport(opts)
	if err != nil {
		return err
	}
	session := session{options: opts, report: rep, stderr: stderr}
	// What was measured is shown also after an interrupt or a failure.
	err = session.measureAll(ctx)
	rep.summarize()
	if opts.json {
		err = errors.Join(err, rep.writeJSON(stdout))
	} else {
		err = errors.Join(err, rep.writeTable(stdout))
	}
	if opts.chart != "" {
		err = errors.Join(err, rep.saveChart(opts.chart))
	}
	if opts.slower > 0 {
		err = errors.Join(err, rep.checkTimes(opts.slower))
	}
	return err
}
