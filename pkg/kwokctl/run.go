// Package kwokctl is the kwokctl program.
package kwokctl

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"

	"github.com/kwokctl/kwokctl/pkg/internal/cli"
	"github.com/kwokctl/kwokctl/pkg/internal/controlplane"
	"github.com/kwokctl/kwokctl/pkg/internal/controlplane/etcddata"
	"github.com/kwokctl/kwokctl/pkg/internal/etcdctl"
	"github.com/kwokctl/kwokctl/pkg/internal/kubectl"
	"github.com/kwokctl/kwokctl/pkg/internal/ui"
)

// Run is the whole program, and returns its exit code. It owns the process:
// its arguments, streams, environment and signals. A cluster's daemon and its
// children are this same executable, so main must call Run and nothing else.
func Run() int {
	etcdctl.Contain()
	// Called by a component's name, as children and exported copies are, it is that program.
	name := filepath.Base(os.Args[0])
	if upstream := controlplane.Command(name); upstream != nil {
		return upstream()
	}
	if err := run(name); err != nil {
		fmt.Fprintln(os.Stderr, "Error:", err)
		return cli.ExitCode(err)
	}
	return 0
}

func run(name string) error {
	if name == "kubectl" {
		return kubectl.Run(os.Args[1:], nil)
	}
	return cli.Execute(untilSignal(), os.Args[1:], cli.Dependencies{
		Streams: ui.Streams{In: os.Stdin, Out: os.Stdout, Err: os.Stderr},
		Environ: os.Environ(),
		Host:    &controlplane.Host{},
		Kubectl: kubectl.Run,
		Etcdctl: etcdctl.Run,
		Etcd:    etcddata.Editor{},
		Filter:  controlplane.Filter,
	})
}

// untilSignal ends at the first SIGINT, SIGTERM or SIGHUP. The second ends the process.
func untilSignal() context.Context {
	ctx, cancel := context.WithCancelCause(context.Background())
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	// Under nohup it stays ignored.
	if !signal.Ignored(syscall.SIGHUP) {
		signal.Notify(signals, syscall.SIGHUP)
	}
	go func() {
		<-signals
		cancel(errors.New("interrupted"))
		<-signals
		os.Exit(1)
	}()
	return ctx
}
