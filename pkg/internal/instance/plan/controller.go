package plan

import (
	"bytes"
	"cmp"
	"fmt"
	"log/slog"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"time"

	"k8s.io/utils/ptr"
	"sigs.k8s.io/yaml"

	"github.com/kwokctl/kwokctl/pkg/apis/config/v1alpha1"
	kwok "github.com/kwokctl/kwokctl/pkg/apis/kwok/v1alpha1"
	"github.com/kwokctl/kwokctl/pkg/internal/base/componentname"
	"github.com/kwokctl/kwokctl/pkg/internal/base/ports"
	"github.com/kwokctl/kwokctl/pkg/internal/base/yamldoc"
	"github.com/kwokctl/kwokctl/pkg/internal/config"
	"github.com/kwokctl/kwokctl/pkg/internal/config/kwokcompat"
	"github.com/kwokctl/kwokctl/pkg/internal/instance/pki"
	"github.com/kwokctl/kwokctl/pkg/internal/instance/workdir"
	"github.com/kwokctl/kwokctl/pkg/internal/kinds/kwokkind"
	"github.com/kwokctl/kwokctl/pkg/internal/kinds/stage/stageset"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/simconfig"
)

const (
	// controllerHost is where a child kwok-controller serves its health check, which asks for no credentials.
	controllerHost = "127.0.0.1"
	// kwokWorkers is the default of each worker count in kwok's own program.
	kwokWorkers = 4
)

// childController describes the program kwok, ours or kubernetes-sigs/kwok's, as a child. It manages
// the nodes and pods. The daemon still serves the kubelet API and the metrics API.
func (b builder) childController(options simconfig.Settings) (Component, error) {
	extra := slices.DeleteFunc(b.extraArgs(componentname.KwokController), func(a argument) bool {
		return kwokcompat.AdoptedArgs(componentname.KwokController)[a.Key] != ""
	})
	// The program renews a Lease every quarter of its duration, and has no other way to report more often.
	lease := options.LeaseDuration
	if interval := options.MaxHeartbeatInterval; interval > 0 {
		lease = min(lease, max(4*interval, time.Second))
	}
	args := defaults{
		"kubeconfig":                  b.dir.ComponentKubeconfig(componentname.KwokController),
		"config":                      b.dir.ControllerConfig(),
		"server-address":              ports.Address(controllerHost, b.ports.Controller),
		"node-port":                   strconv.Itoa(int(options.KubeletPort)),
		"node-lease-duration-seconds": strconv.Itoa(int(lease / time.Second)),
	}
	if level := slog.Level(b.cluster.Status.LogLevel); level != slog.LevelInfo {
		args["v"] = strconv.Itoa(int(level))
	}
	if b.program(componentname.KwokController).StagesOnly {
		// It takes one address family, and gives all nodes one address.
		args["cidr"], args["node-ip"] = options.PodCIDRs[0].String(), options.NodeCIDRs[0].Addr().Next().String()
		if kwokkind.InAPI[*kwok.Stage](options.Kwok) {
			args["enable-crds"] = kwok.StageKind
		}
	} else {
		args.setIf("enable-crds", strings.Join(options.Kwok.FromAPI, ","))
		if !extra.has("node-ip") {
			args["node-cidr"] = joinPrefixes(options.NodeCIDRs)
		}
		args["cidr"] = joinPrefixes(options.PodCIDRs)
		fields := config.FieldsOf(&b.options)
		for _, o := range config.Options() {
			// The node range is set above, and the daemon itself serves what the other three are about.
			if o.InKwok && !slices.Contains([]string{"nodeCIDR", "simulateMetrics", "simulateLogs", "forwardAllow"}, o.Field) {
				args.setIf(o.Flag, strings.Join(config.TextsOf(fields[o.Field]), ","))
			}
		}
		args["node-status-period"] = options.StatusPeriod.String()
	}
	all := args.with(extra)
	address, _ := all.last("server-address")
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		return Component{}, fmt.Errorf("server-address: want HOST:PORT for its health check, found %q", address)
	}
	return Component{
		Args: all.render(),
		// Otherwise it would also read the work directory's kwok.yaml, whose Stages the cluster has already.
		ChildEnv: []string{"KWOK_WORKDIR=" + b.dir.Path("no-work-directory")},
		WaitsFor: []string{componentname.KubeApiserver},
		Probe: Probe{
			URL:  "http://" + net.JoinHostPort(ports.DialHost(cmp.Or(host, controllerHost)), port) + "/readyz",
			Pair: pki.Internal, Authority: pki.InternalCA,
		},
	}, nil
}

func joinPrefixes(prefixes []netip.Prefix) string {
	texts := make([]string, len(prefixes))
	for index, prefix := range prefixes {
		texts[index] = prefix.String()
	}
	return strings.Join(texts, ",")
}

// ControllerConfig is the --config of a child kwok-controller: a KwokConfiguration, and Stages.
// options are the plan's, with the cluster's objects of kwok's kinds.
func ControllerConfig(cluster *v1alpha1.KwokctlConfiguration, dir workdir.Dir, options simconfig.Settings) (File, error) {
	settings := v1alpha1.KwokConfiguration{Options: cluster.Status.Controller}
	settings.APIVersion, settings.Kind = v1alpha1.APIVersion, v1alpha1.KwokConfigurationKind
	o := &settings.Options
	o.ManageAllNodes = new(options.ManagedNode+options.ManagedLabels+options.ManagedAnnotations == "")
	// kwok's own program would serve these to any local user.
	o.EnableDebuggingHandlers, o.EnableProfilingHandler = new(false), new(false)

	stages := kwokkind.InFiles[*kwok.Stage](options.Kwok)
	if StagesOnly(cluster) {
		// kwok v0.8.0 applies no default to a field that a KwokConfiguration leaves out.
		for _, workers := range []*uint32{&o.PodPlayStageParallelism, &o.NodePlayStageParallelism, &o.NodeLeaseParallelism} {
			*workers = cmp.Or(*workers, kwokWorkers)
		}
		o.PodsOnNodeSyncParallelism = cmp.Or(o.PodsOnNodeSyncParallelism, 1)
		o.EnablePodsOnNodeSyncListPager = new(ptr.Deref(o.EnablePodsOnNodeSyncListPager, true))
		added, err := defaultStages(options)
		if err != nil {
			return File{}, err
		}
		stages = append(stages, added...)
	}
	content, err := yaml.Marshal(settings)
	if err != nil {
		return File{}, err
	}
	for _, stage := range stages {
		text, err := yaml.Marshal(stage)
		if err != nil {
			return File{}, err
		}
		content = slices.Concat(content, []byte("---\n"), text)
	}
	return File{Path: dir.ControllerConfig(), Content: content}, nil
}

// StagesOnly reports whether a cluster's kwok-controller is kwok's own program, which has no built-in behaviour.
func StagesOnly(cluster *v1alpha1.KwokctlConfiguration) bool {
	return builder{cluster: cluster}.program(componentname.KwokController).StagesOnly
}

// defaultStages replace the built-in behaviour of nodes and of pods, where the user has no Stage of that kind.
func defaultStages(options simconfig.Settings) ([]*kwok.Stage, error) {
	if kwokkind.InAPI[*kwok.Stage](options.Kwok) {
		return nil, nil
	}
	heartbeat := "node/heartbeat-with-lease"
	if options.LeaseDuration == 0 {
		heartbeat = "node/heartbeat"
	}
	text, err := stageset.YAML("node/fast", heartbeat, "pod/fast")
	if err != nil {
		return nil, err
	}
	documents, err := yamldoc.Read("the default stages", bytes.NewReader(text))
	if err != nil {
		return nil, err
	}
	given := kwokkind.InFiles[*kwok.Stage](options.Kwok)
	var stages []*kwok.Stage
	for _, d := range documents {
		stage := &kwok.Stage{}
		if _, err := d.Decode(stage); err != nil {
			return nil, err
		}
		if strings.HasPrefix(stage.Name, "node-heartbeat") {
			period := options.StatusPeriod.Milliseconds()
			stage.Spec.Delay.DurationMilliseconds, stage.Spec.Delay.JitterDurationMilliseconds = new(period-period/10), new(period)
		}
		if !slices.ContainsFunc(given, func(other *kwok.Stage) bool { return other.Spec.ResourceRef.Kind == stage.Spec.ResourceRef.Kind }) {
			stages = append(stages, stage)
		}
	}
	return stages, nil
}
