// Package plan turns a cluster's configuration into plain data: what each
// component is, where it runs, its arguments and what it waits for. Making a
// plan has no side effects.
package plan

import (
	"cmp"
	"fmt"
	"log/slog"
	"net/netip"
	"slices"

	"k8s.io/utils/ptr"

	"github.com/kwokctl/kwokctl/pkg/apis/config/v1alpha1"
	"github.com/kwokctl/kwokctl/pkg/internal/base/componentname"
	"github.com/kwokctl/kwokctl/pkg/internal/config"
	"github.com/kwokctl/kwokctl/pkg/internal/instance/daemonapi"
	"github.com/kwokctl/kwokctl/pkg/internal/instance/pki"
	"github.com/kwokctl/kwokctl/pkg/internal/instance/runimage"
	"github.com/kwokctl/kwokctl/pkg/internal/instance/workdir"
	"github.com/kwokctl/kwokctl/pkg/internal/release/imagestore"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/simconfig"
)

// Plan is all that a daemon needs to run a cluster.
type Plan struct {
	// Components are in the order in which users see them.
	Components []Component
	// Files are written before any component starts.
	Files []File
	// Simulator configures the kwok-controller component.
	Simulator simconfig.Settings
	// SimulatorLevel is the level of its log.
	SimulatorLevel slog.Level
	// Metrics and Logs say whether the daemon serves the metrics API and pods' logs.
	Metrics, Logs bool
	// RefusesStreams turns logs, exec, attach and port-forward off, but for containers that really run.
	RefusesStreams bool
	Scrapes        Scrapes
	// MetricsEndpoint is the metrics API's address, and invalid unless the API server reaches a Service by its endpoints.
	MetricsEndpoint netip.Addr
	// KubeletClient and ProxyClient are files of certificates that the API server shows to kubelets and
	// aggregated APIs in place of the cluster's own. They are empty by default.
	KubeletClient, ProxyClient string
	// Forward says where the calls to an annotated Service may go.
	Forward simconfig.ForwardPolicy
	// PodNetwork is what running pods need to know of the cluster's addresses.
	PodNetwork PodNetwork
	// SkipsWebhooks says that the daemon answers with a stub for admission webhooks that nobody serves.
	SkipsWebhooks bool
	// Insecure configures the kube-apiserver-insecure-proxy component.
	Insecure InsecureProxy
	// ControlAddress is where the daemon listens for the command line.
	ControlAddress string
	// EtcdURL is where clients on this machine reach etcd.
	EtcdURL string
	// FromSnapshot says that the cluster is not empty even when it is new.
	FromSnapshot bool
	// AccountsAreManaged says that a controller will make the default ServiceAccount.
	AccountsAreManaged bool
	// AdmissionIsCustom says that some of the default admission plugins may be off.
	AdmissionIsCustom bool
	// Decisions says that the daemon records what schedulers decide.
	Decisions bool
	// FastPaths says that embedded components may use in-process calls and caches.
	FastPaths bool
	// VirtualClock says that the embedded components share a virtual clock.
	VirtualClock bool
	// RunImages names the containers that really run, and MaxRunningPods limits the pods that have any.
	RunImages      []runimage.Rule
	MaxRunningPods int
	// ImageCache is the cache that their images are unpacked into.
	ImageCache string
}

// Component is one part of a cluster.
type Component struct {
	Name    string
	Version string
	Source  string
	// Path is its executable. Empty, it is part of kwokctl.
	Path string
	// Image is what Path was taken from, if anything.
	Image string
	// Mounts are its volumes. Args and Env hold their host paths already.
	Mounts config.Mounts
	// CalledAs is its argv[0]. Empty, that is its name.
	CalledAs string
	// ChildReason says why it must run as a child process. Empty, it starts
	// inside the daemon.
	ChildReason string
	// IsAdmin gives the controller manager or the scheduler an administrator's rights beside upstream's.
	IsAdmin bool
	// Args are its arguments wherever it runs.
	Args []string
	// ServingArgs are what only a child needs, such as the listener for its health check.
	ServingArgs []string
	// Env holds NAME=VALUE variables of its own.
	Env []string
	// ChildEnv holds those that only a child needs.
	ChildEnv []string
	// WorkDir is empty for the cluster's directory.
	WorkDir  string
	WaitsFor []string
	// Probe checks a child's health. Without a URL, a child that runs is healthy.
	Probe Probe
	// Listeners are its ports. The controller manager and the scheduler have theirs only as children.
	Listeners daemonapi.Listeners
}

// ChildArgs are the arguments of the component as a child process.
func (c Component) ChildArgs() []string { return slices.Concat(c.ServingArgs, c.Args) }

// Process is the component as a child, with what its image adds. Without a Path, it is kwokctl itself.
func (c Component) Process() (imagestore.Process, error) {
	process := imagestore.Process{Path: c.Path, Args: append([]string{cmp.Or(c.CalledAs, c.Name)}, c.ChildArgs()...), Env: slices.Concat(c.ChildEnv, c.Env), Dir: c.WorkDir}
	if c.Image == "" {
		return process, nil
	}
	return imagestore.Launch(c.Image, process, c.Mounts.OnHost)
}

// Probe is an HTTP health check, made with a pair and authority of the
// cluster's PKI. With the scheme tcp, it only connects.
type Probe struct {
	URL, Pair, Authority string
}

// File is a file that components read.
type File struct {
	Path    string
	Content []byte
	// Includes are the paths of files whose content follows.
	Includes []string
}

// builder holds the inputs that all components' descriptions share.
type builder struct {
	cluster *v1alpha1.KwokctlConfiguration
	options v1alpha1.KwokctlOptions
	dir     workdir.Dir
	pki     pki.Dir
	ports   Ports
}

// New plans the cluster that a resolved configuration describes.
func New(cluster *v1alpha1.KwokctlConfiguration, dir workdir.Dir, ports Ports) (*Plan, error) {
	b := builder{cluster: cluster, options: cluster.Options, dir: dir, pki: pki.Dir(dir.PKI()), ports: ports}
	if err := CheckClock(cluster, dir); err != nil {
		return nil, err
	}
	plan := &Plan{ControlAddress: b.address(ports.Daemon), Decisions: b.options.ExplainScheduling, FastPaths: ptr.Deref(b.options.FastPaths, true)}
	for _, name := range cluster.Options.Components {
		component, err := b.component(name)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		plan.Components = append(plan.Components, component)
	}
	b.place(plan.Components)
	plan.VirtualClock = b.hasVirtualClock()

	_, controllersChosen := b.extraArgs(componentname.KubeControllerManager).last("controllers")
	plan.AccountsAreManaged = b.has(componentname.KubeControllerManager) && !controllersChosen

	plan.AdmissionIsCustom = b.admissionIsCustom()
	plan.Metrics = b.has(componentname.KwokController) && ptr.Deref(b.options.SimulateMetrics, false)
	plan.Logs = b.has(componentname.KwokController) && ptr.Deref(b.options.SimulateLogs, false)
	plan.RefusesStreams = !ptr.Deref(cluster.Status.Controller.EnableDebuggingHandlers, true)
	plan.Scrapes = b.scrapes()
	own, err := b.ownAddresses()
	if err != nil {
		return nil, err
	}
	if b.extraArgs(componentname.KubeApiserver).isTrue("enable-aggregator-routing", false) {
		plan.MetricsEndpoint = own.metrics
	}
	plan.KubeletClient, _ = config.LastArg(cluster, componentname.KubeApiserver, "kubelet-client-certificate")
	plan.ProxyClient, _ = config.LastArg(cluster, componentname.KubeApiserver, "proxy-client-cert-file")

	if plan.Insecure, err = b.insecureOptions(); err != nil {
		return nil, err
	}
	if plan.EtcdURL, err = b.etcdURL(); err != nil {
		return nil, err
	}
	plan.FromSnapshot = b.options.FromSnapshot != ""
	if plan.Simulator, err = b.simulatorSettings(); err != nil {
		return nil, err
	}
	if plan.SimulatorLevel, err = b.simulatorLevel(); err != nil {
		return nil, err
	}
	if plan.Forward, err = b.forwardPolicy(plan.Simulator); err != nil {
		return nil, err
	}
	plan.RunImages, plan.MaxRunningPods = runimage.Rules(b.options.RunImages), int(b.options.MaxRunningPods)
	plan.ImageCache = cmp.Or(b.options.CacheDir, dir.WorkDir().Cache())
	plan.PodNetwork = b.podNetwork(own, plan.Simulator.ServiceCIDRs[0])
	plan.SkipsWebhooks = b.options.UnservedWebhooks == config.SkipWebhooks
	if plan.Files, err = b.files(); err == nil && b.has(componentname.Prometheus) {
		var file File
		file, err = b.prometheusConfig(plan.Components)
		plan.Files = append(plan.Files, file)
	}
	return plan, err
}

func (b builder) has(component string) bool { return slices.Contains(b.options.Components, component) }

// Component finds a component by name.
func (p *Plan) Component(name string) (Component, bool) {
	index := slices.IndexFunc(p.Components, func(c Component) bool { return c.Name == name })
	if index < 0 {
		return Component{}, false
	}
	return p.Components[index], true
}
