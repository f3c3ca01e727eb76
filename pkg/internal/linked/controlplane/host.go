// Package controlplane runs the linked etcd, kube-apiserver,
// kube-controller-manager and kube-scheduler, either together inside one
// process or each as upstream's unmodified command. It is the only package
// that imports Kubernetes itself or the etcd server.
package controlplane

import (
	"context"
	"fmt"
	"io"
	"sync"
	"sync/atomic"

	"github.com/kwokctl/kwokctl/pkg/internal/base/componentname"

	"github.com/spf13/pflag"
	"k8s.io/client-go/rest"
	cliflag "k8s.io/component-base/cli/flag"
	"k8s.io/klog/v2"
	"k8s.io/klog/v2/textlogger"

	"github.com/kwokctl/kwokctl/pkg/internal/base/virtualclock"
	"github.com/kwokctl/kwokctl/pkg/internal/linked/fastpath/nsdelete"
	_ "github.com/kwokctl/kwokctl/pkg/internal/linked/stamp" // sets the version
	"github.com/kwokctl/kwokctl/pkg/internal/linked/virtualtime"
	"github.com/kwokctl/kwokctl/pkg/internal/ops/explain"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/node/heartbeat"
)

// Health reports whether a running component works.
type Health = func(context.Context) error

// Host runs components inside this process and connects them to each other
// without sockets. Upstream keeps gates, versions and logging in globals, so a
// process has one Host, which runs each component at most once; the controller
// manager and scheduler need the API server to be running in it.
type Host struct {
	// These stay nil without fast paths, and their clients then use the network.
	etcd      atomic.Pointer[localEtcd]
	apiServer atomic.Pointer[localAPIServer]
	// flagsMu is held while flags are parsed, since some bind to upstream's globals.
	flagsMu sync.Mutex
	// recordDecision is nil unless the scheduler is observed.
	recordDecision func(explain.Decision)
	fastPaths      bool
	heartbeats     heartbeat.Relay
	writes         nsdelete.Writes
	// virtual is nil on the real clock.
	virtual *virtualtime.Adapter
	// failures holds a context.CancelCauseFunc for each component that can fail alone, by its name.
	failures sync.Map
	// exiting, unless nil, is called before a fatal error ends the process.
	exiting func()
}

// Heartbeats is where an embedded node controller asks the simulator which nodes are alive.
func (h *Host) Heartbeats() *heartbeat.Relay { return &h.heartbeats }

// UseFastPaths turns on the in-process calls and caches that speed the components up. Call it before Run.
func (h *Host) UseFastPaths() { h.fastPaths = true }

// UseVirtualClock is called after UseFastPaths. It readies the components for that clock. Run and Connect must then be called inside it.
func (h *Host) UseVirtualClock(clock *virtualclock.Clock, route virtualtime.Route, seed int64) (err error) {
	h.virtual, err = virtualtime.New(clock, route, seed)
	return err
}

// Run runs a component with upstream's arguments until ctx ends or it fails.
// It calls started once the component's health can be checked.
func (h *Host) Run(ctx context.Context, name string, args []string, log io.Writer, started func(Health)) error {
	switch name {
	case componentname.Etcd:
		return h.runEtcd(ctx, args, log, started)
	case componentname.KubeApiserver:
		return h.runAPIServer(ctx, args, log, started)
	case componentname.KubeControllerManager:
		return h.runContained(ctx, name, func(ctx context.Context) error { return h.runControllerManager(ctx, args, log, started) })
	case componentname.KubeScheduler:
		return h.runContained(ctx, name, func(ctx context.Context) error { return h.runScheduler(ctx, args, log, started) })
	}
	return fmt.Errorf("%s is not linked into this program", name)
}

// Connect returns a client configuration with the same identity as the given
// one, which calls the API server directly if that runs in this process.
func (h *Host) Connect(remote *rest.Config) (*rest.Config, error) {
	server := h.apiServer.Load()
	if server == nil {
		return remote, nil
	}
	identity, err := certificateIdentity(remote)
	if err != nil {
		return nil, err
	}
	return server.connect(remote, identity), nil
}

func (h *Host) parseFlags(name string, sets func() cliflag.NamedFlagSets, args []string) error {
	h.flagsMu.Lock()
	defer h.flagsMu.Unlock()
	flags := pflag.NewFlagSet(name, pflag.ContinueOnError)
	flags.SetOutput(io.Discard)
	flags.SetNormalizeFunc(cliflag.WordSepNormalizeFunc)
	for _, set := range sets().FlagSets {
		flags.AddFlagSet(set)
	}
	return flags.Parse(args)
}

// withLog sends what a component logs through its context to its own log.
func withLog(ctx context.Context, log io.Writer, verbosity int) context.Context {
	return klog.NewContext(ctx, textlogger.NewLogger(textlogger.NewConfig(textlogger.Output(log), textlogger.Verbosity(verbosity))))
}
