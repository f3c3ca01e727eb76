// Package daemon is the process behind a running cluster. It holds the
// cluster's lock, runs its plan and answers the command line.
package daemon

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"os"
	"slices"

	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/kwokctl/kwokctl/pkg/apis/config/v1alpha1"
	"github.com/kwokctl/kwokctl/pkg/internal/base/gctune"
	"github.com/kwokctl/kwokctl/pkg/internal/base/ports"
	"github.com/kwokctl/kwokctl/pkg/internal/base/process"
	"github.com/kwokctl/kwokctl/pkg/internal/base/virtualclock"
	"github.com/kwokctl/kwokctl/pkg/internal/config"
	"github.com/kwokctl/kwokctl/pkg/internal/daemon/egress"
	"github.com/kwokctl/kwokctl/pkg/internal/instance/container"
	"github.com/kwokctl/kwokctl/pkg/internal/instance/daemonapi"
	"github.com/kwokctl/kwokctl/pkg/internal/instance/plan"
	"github.com/kwokctl/kwokctl/pkg/internal/instance/workdir"
	"github.com/kwokctl/kwokctl/pkg/internal/kinds/kwokkind"
	"github.com/kwokctl/kwokctl/pkg/internal/ops/explain"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/node/heartbeat"
)

// Host runs upstream's components inside this process.
type Host interface {
	// Run blocks until ctx ends or the component fails, and calls started once
	// its health can be checked. It is called at most once for each component.
	Run(ctx context.Context, name string, args []string, log io.Writer, started func(health func(context.Context) error)) error
	// Connect returns the fastest connection to the API server that has the
	// same identity as remote.
	Connect(remote *rest.Config) (*rest.Config, error)
	// InformerClient returns a client whose watches share their objects with the
	// components in this process, or nil. connection is a result of Connect.
	InformerClient(connection *rest.Config) (kubernetes.Interface, error)
	// RecordDecisions, called before Run, has the scheduler report each attempt.
	RecordDecisions(record func(explain.Decision))
	// UseFastPaths, called before Run, turns on the in-process calls and caches that speed the components up.
	UseFastPaths()
	// UseVirtualClock, called before Run, readies the components for that clock. Run and Connect are then called inside it.
	// seed decides the scheduler's ties.
	// route gives what serves an aggregated API's address inside it, or nil.
	UseVirtualClock(clock *virtualclock.Clock, route func(address string) func(net.Conn), seed int64) error
	// CatchFatalErrors, called before Run, has a component's fatal error end only its Run where
	// that is possible. Before any other ends the process, it calls exiting.
	CatchFatalErrors(exiting func())
	// Heartbeats is where an embedded node lifecycle controller asks the simulator which nodes are alive.
	Heartbeats() *heartbeat.Relay
}

// Options say which cluster to run. The working directory must be the cluster's.
type Options struct {
	Dir      workdir.Dir
	Host     Host
	Handover daemonapi.Handover
	// NewRunner is called only for a cluster with --run-image.
	NewRunner func(RunnerOptions) Runner
	// Log receives the daemon's own log.
	Log io.Writer
}

// load reads the configuration that this daemon runs.
func (o Options) load() (*v1alpha1.KwokctlConfiguration, error) {
	stored, err := o.Dir.Load()
	if err != nil || o.Handover.RestorePort == 0 {
		return stored, err
	}
	return plan.ForRestore(stored, o.Handover.RestorePort), nil
}

// Run runs the cluster until ctx ends, its directory vanishes, or embedded etcd or the
// API server fails. A failure is also left in the directory for the next command.
func Run(ctx context.Context, options Options) error {
	dir := options.Dir
	release, err := process.Hold(dir.DaemonLock())
	if err != nil {
		return fmt.Errorf("lock cluster %q: %w", dir.Name(), err)
	}
	defer release()

	stored, err := options.load()
	if err == nil {
		err = restartAfterCrash(dir)
	}
	if err == nil {
		err = runOnHost(ctx, options, stored)
	}
	var abandoned *abandonedError
	switch {
	case errors.Is(err, errCrashed):
		return nil // The exit reason is read from the newest log, so write nothing to ours.
	case errors.Is(err, errDirRemoved):
		return err
	case errors.As(err, &abandoned):
		return errors.Join(err, abandoned.undo(dir, stored))
	case err != nil:
		return recordFailure(dir, err)
	}
	return os.RemoveAll(dir.DaemonInfo())
}

// recordFailure leaves err in the directory for the next command, and returns it.
func recordFailure(dir workdir.Dir, err error) error {
	return errors.Join(err, workdir.WriteFile(dir.Failure(), []byte(err.Error()+"\n")))
}

// planWithObjects is plan.New with the cluster's Stages and other kwok objects from files.
func planWithObjects(stored *v1alpha1.KwokctlConfiguration, dir workdir.Dir, chosen plan.Ports) (*plan.Plan, error) {
	planned, err := plan.New(stored, dir, chosen)
	if err == nil {
		planned.Simulator.Kwok.Files, err = kwokkind.ReadFile(dir.KwokObjects())
	}
	return planned, err
}

// untilStopped returns a context whose cause distinguishes a stop from a failure.
func untilStopped(stopped context.Context) (context.Context, context.CancelCauseFunc) {
	ctx, fail := context.WithCancelCause(context.Background())
	context.AfterFunc(stopped, func() { fail(errStopped) })
	return ctx, fail
}

// runOnHost watches the directory and reserves ports, and then runs the cluster here or in a container.
func runOnHost(stopped context.Context, options Options, stored *v1alpha1.KwokctlConfiguration) error {
	ctx, fail := untilStopped(stopped)
	defer fail(nil)
	go watchDirectory(ctx, options.Dir, options.Handover.RestorePort != 0, fail)

	// The command that starts the daemon holds this reservation until it is done.
	ports.ReserveWhenFree(ctx, stored.Options.KubeApiserverPort)
	var reserved ports.Reservations
	defer reserved.Release()
	chosen, err := plan.ChoosePorts(stored.Options, reserved.Reserve, reserved.Private)
	if err != nil {
		return err
	}
	if !config.InContainer(stored.Options.Runtime) {
		return serve(ctx, fail, options, stored, chosen)
	}
	tunnel, err := reserved.Private(container.TunnelHost)
	if err != nil {
		return err
	}
	return runHostDaemon(ctx, options, stored, container.Ports{Ports: chosen, Tunnel: tunnel})
}

func serve(ctx context.Context, fail func(error), options Options, stored *v1alpha1.KwokctlConfiguration, chosen plan.Ports) error {
	dir := options.Dir
	logger := slog.New(slog.NewTextHandler(options.Log, &slog.HandlerOptions{Level: slog.Level(stored.Status.LogLevel)}))
	planned, err := planWithObjects(stored, dir, chosen)
	if err != nil {
		return err
	}
	if err := writeFiles(planned.Files); err != nil {
		return err
	}
	launcher := &launcher{dir: dir, load: options.load, plan: planned, ports: chosen, host: options.Host, logger: logger}
	launcher.programs.Dir = dir.Scratch()
	if len(planned.RunImages) > 0 {
		launcher.runner = options.NewRunner(RunnerOptions{Dir: dir, Plan: planned, Images: launcher.imageResolver(), Now: launcher.now, Log: options.Log, Logger: logger})
		defer launcher.runner.Close()
	}
	if planned.FastPaths {
		options.Host.UseFastPaths()
	}
	crashes := &crashRecorder{dir: dir}
	if planned.VirtualClock {
		err := launcher.startClock(func(cause error) {
			logger.Error("giving up", "cause", cause)
			crashes.record(cause.Error())
			fail(cause)
		})
		if err != nil {
			return err
		}
	}
	if err := launcher.recordDecisions(logger); err != nil {
		return err
	}
	if err := launcher.openHistory(ctx, options.Handover.RestorePort != 0); err != nil {
		return err
	}
	routes, err := launcher.routes(ctx, logger)
	if err != nil {
		return err
	}
	stub, err := launcher.newStub(ctx, logger)
	if err != nil {
		return err
	}
	egressServer, err := egress.Listen(workdir.EgressSocket, logger, append(routes, launcher.serviceRoute(ctx, stub))...)
	if err != nil {
		return err
	}
	defer func() { _ = egressServer.Close() }()

	components, err := newComponents(launcher, options.Handover, logger)
	if err != nil {
		return err
	}
	options.Host.CatchFatalErrors(func() { crashes.record("an embedded component logged a fatal error") })
	launcher.failed = func(component string, cause error) {
		if err := components.restartFailed(ctx, component, cause); err != nil && ctx.Err() == nil {
			crashes.record(err.Error())
			fail(err)
		}
	}
	server, err := listen(ctx, dir, planned.ControlAddress, components, logger)
	if err != nil {
		return err
	}
	defer server.close()

	if err := components.startWanted(ctx); err != nil {
		fail(err)
	} else if err := launcher.keepTrusted(stub); err != nil {
		fail(err)
	} else if err := crashes.start(); err != nil {
		fail(err)
	} else {
		close(server.ready)
		if planned.FastPaths {
			go gctune.FollowBursts(ctx)
		}
	}
	<-ctx.Done()
	crashes.stop()
	logger.Info("stopping", "cause", context.Cause(ctx))
	launcher.closeHistory(ctx)
	stopErr := components.stopAll()
	launcher.programs.Wait()
	if cause := context.Cause(ctx); !errors.Is(cause, errStopped) {
		return errors.Join(cause, stopErr)
	}
	return stopErr
}

var errStopped = errors.New("asked to stop")

// writeFiles skips files that are unchanged, which is the usual case and saves their fsyncs.
func writeFiles(files []plan.File) error {
	for _, file := range files {
		for _, path := range file.Includes {
			included, err := os.ReadFile(path)
			if err != nil {
				return err
			}
			file.Content = slices.Concat(file.Content, included, []byte("\n"))
		}
		if current, err := os.ReadFile(file.Path); err == nil && bytes.Equal(current, file.Content) {
			continue
		}
		if err := workdir.WriteFile(file.Path, file.Content); err != nil {
			return err
		}
	}
	return nil
}
