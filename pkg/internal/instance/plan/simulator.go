package plan

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"strings"
	"time"

	"github.com/spf13/pflag"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/kwokctl/kwokctl/pkg/apis/config/v1alpha1"
	"github.com/kwokctl/kwokctl/pkg/internal/base/componentname"
	"github.com/kwokctl/kwokctl/pkg/internal/base/ports"
	"github.com/kwokctl/kwokctl/pkg/internal/config"
	"github.com/kwokctl/kwokctl/pkg/internal/config/kwokcompat"
	"github.com/kwokctl/kwokctl/pkg/internal/release/skew"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/controller/disregard"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/simconfig"
)

func (b builder) kwokController() (Component, error) {
	options, err := b.simulatorSettings()
	if err == nil && b.options.KwokControllerBinary != "" {
		return b.childController(options)
	}
	return Component{Args: b.extraArgs(componentname.KwokController).render(), WaitsFor: []string{componentname.KubeApiserver}}, err
}

// ManagedNodes returns a function that reports whether the cluster's simulator manages a node.
func ManagedNodes(cluster *v1alpha1.KwokctlConfiguration) (func(metav1.ObjectMeta) bool, error) {
	options, err := builder{cluster: cluster, options: cluster.Options}.simulatorSettings()
	if err != nil {
		return nil, err
	}
	return options.Manages()
}

// readSimulatorArgs reads those of kwok's flags that choose what is managed. They win over a KwokConfiguration.
// A child validates the other flags itself.
func readSimulatorArgs(file v1alpha1.KwokOptions, extra arguments, isChild bool, options *simconfig.Settings) error {
	flags := pflag.NewFlagSet(componentname.KwokController, pflag.ContinueOnError)
	flags.SetOutput(io.Discard)
	flags.ParseErrorsAllowlist.UnknownFlags = isChild
	all := flags.Bool("manage-all-nodes", ptr.Deref(file.ManageAllNodes, false), "")
	flags.StringVar(&options.ManagedNode, "manage-single-node", file.ManageSingleNode, "")
	flags.StringVar(&options.ManagedLabels, "manage-nodes-with-label-selector", file.ManageNodesWithLabelSelector, "")
	flags.StringVar(&options.ManagedAnnotations, "manage-nodes-with-annotation-selector", file.ManageNodesWithAnnotationSelector, "")
	labels := flags.String("disregard-status-with-label-selector", file.DisregardStatusWithLabelSelector, "")
	annotations := flags.String("disregard-status-with-annotation-selector", file.DisregardStatusWithAnnotationSelector, "")
	flags.String("v", "", "") // simulatorLevel reads it.
	for name := range kwokcompat.AdoptedArgs(componentname.KwokController) {
		flags.String(name, "", "") // Its value is already in the matching option.
	}
	if err := flags.Parse(extra.render()); err != nil {
		var known []string
		flags.VisitAll(func(flag *pflag.Flag) { known = append(known, flag.Name) })
		return fmt.Errorf("%w; this release supports only %s", err, strings.Join(known, ", "))
	}
	// False in a file is ignored, as kwok writes it out by default.
	if narrowed := options.ManagedNode+options.ManagedLabels+options.ManagedAnnotations != ""; (*all || flags.Changed("manage-all-nodes")) && *all == narrowed {
		return errors.New("either manage all nodes, or give a node's name or a selector")
	}
	var err error
	if options.Disregard, err = disregard.Parse(*labels, *annotations); err == nil {
		_, err = options.Manages()
	}
	return err
}

// simulatorLevel is the cluster's log level, unless the simulator has a --v of its own.
func (b builder) simulatorLevel() (slog.Level, error) {
	text, given := b.extraArgs(componentname.KwokController).last("v")
	if !given {
		return slog.Level(b.cluster.Status.LogLevel), nil
	}
	level, err := config.ParseLevel(text)
	if err != nil {
		return 0, fmt.Errorf("%s: --v=%s: %w", componentname.KwokController, text, err)
	}
	return level, nil
}

func (b builder) simulatorSettings() (simconfig.Settings, error) {
	options := config.SimulatorSettings(b.options)
	options.KubeletVersion, options.Kwok.FromAPI = b.program(skew.Kubelet).Version, b.options.EnableCRDs
	options.LeaseDuration = time.Duration(*b.options.NodeLeaseDurationSeconds) * time.Second
	options.RealAddresses, options.ExternalRanges = config.RealAddresses(b.cluster), config.AllocatesNodeRanges(b.cluster)
	if err := readSimulatorArgs(b.cluster.Status.Controller, b.extraArgs(componentname.KwokController), b.options.KwokControllerBinary != "", &options); err != nil {
		return options, err
	}
	if b.has(componentname.KubeControllerManager) {
		// With two heartbeats in each grace period, one may be late or lost.
		options.MaxHeartbeatInterval = max(Eviction(b.cluster).Grace/2, 0)
	}
	if options.LeaseDuration == 0 {
		// Status is then the only heartbeat.
		options.StatusPeriod = min(options.StatusPeriod, milliseconds(b.options.NodeStatusUpdateFrequencyMilliseconds), cmp.Or(options.MaxHeartbeatInterval, options.StatusPeriod))
	}
	var err error
	if options.NodeCIDRs, err = config.ParseCIDRs(b.options.NodeCIDR); err != nil {
		return options, err
	}
	if options.ServiceCIDRs, err = config.ParseCIDRs(b.options.ServiceCIDR); err != nil {
		return options, err
	}
	options.PodCIDRs, err = config.ParseCIDRs(b.options.PodCIDR)
	return options, err
}

// Scrapes says what kwok-controller serves to monitoring systems.
type Scrapes struct {
	// Target is where this machine reaches its port.
	Target string
	// ResourceMetric gives a cluster with no Metric that of a kubelet's /metrics/resource.
	ResourceMetric bool
	Profiling      bool
}

func (b builder) scrapes() Scrapes {
	controller := b.cluster.Status.Controller
	return Scrapes{
		Target:         ports.Address(ports.DialHost(b.options.BindAddress), b.ports.Daemon),
		ResourceMetric: b.options.EnableMetricsServer,
		Profiling:      ptr.Deref(controller.EnableDebuggingHandlers, true) && ptr.Deref(controller.EnableProfilingHandler, true),
	}
}
