package plan

import (
	"cmp"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/kwokctl/kwokctl/pkg/apis/config/v1alpha1"
	"github.com/kwokctl/kwokctl/pkg/internal/base/componentname"
	"github.com/kwokctl/kwokctl/pkg/internal/base/ports"
	"github.com/kwokctl/kwokctl/pkg/internal/config"
	"github.com/kwokctl/kwokctl/pkg/internal/instance/pki"
	"github.com/kwokctl/kwokctl/pkg/internal/ops/explain/vmodule"
)

// unlimitedQPS turns a client's rate limiter off.
const unlimitedQPS = "-1"

func (b builder) controllerManager() Component {
	args := b.kubeDefaults(componentname.KubeControllerManager)
	args["kubeconfig"] = b.dir.ComponentKubeconfig(componentname.KubeControllerManager)
	args["kube-api-qps"] = unlimitedQPS
	args["use-service-account-credentials"] = strconv.FormatBool(b.rolesApply())
	args["service-account-private-key-file"] = b.pki.Key(pki.ServiceAccount)
	args["root-ca-file"] = b.pki.Cert(pki.CA)
	args["cluster-signing-cert-file"] = b.pki.Cert(pki.CA)
	args["cluster-signing-key-file"] = b.pki.Key(pki.CA)
	args["node-monitor-period"] = milliseconds(b.options.KubeControllerManagerNodeMonitorPeriodMilliseconds).String()
	args["node-monitor-grace-period"] = milliseconds(b.options.KubeControllerManagerNodeMonitorGracePeriodMilliseconds).String()
	// The default is under /usr/libexec, which the manager would create. Without the dot
	// it would make this one again when removed, and so defeat an `rm -rf` of the cluster.
	args["flex-volume-plugin-dir"] = b.dir.Path(".volume-plugins")
	b.splitSigners(args)
	if config.AllocatesNodeRanges(b.cluster) {
		args["cluster-cidr"] = b.options.PodCIDR
	}
	return b.controller(componentname.KubeControllerManager, args, b.ports.ControllerManager, "/healthz")
}

func (b builder) scheduler() (Component, error) {
	args := b.kubeDefaults(componentname.KubeScheduler)
	args["kubeconfig"] = b.dir.ComponentKubeconfig(componentname.KubeScheduler)
	args["kube-api-qps"] = unlimitedQPS
	configured := SchedulerConfig(b.cluster) != ""
	if configured {
		// With a file, upstream reads the connection's settings from it alone.
		delete(args, "kubeconfig")
		delete(args, "kube-api-qps")
	}
	healthPath := "/readyz"
	if !b.atLeast(componentname.KubeScheduler, schedulerReadyzSince) {
		healthPath = "/healthz"
	}
	component := b.controller(componentname.KubeScheduler, args, b.ports.Scheduler, healthPath)
	if configured {
		component.Args = slices.DeleteFunc(component.Args, func(arg string) bool { return strings.HasPrefix(arg, configFlag+"=") })
		component.Args = slices.Insert(component.Args, 0, configFlag+"="+b.dir.SchedulerConfig())
	}
	if b.options.ExplainScheduling {
		if format, set := b.extraArgs(componentname.KubeScheduler).last("logging-format"); set && format != "text" {
			return component, fmt.Errorf("--explain-scheduling reads the scheduler's log as text: leave out either that or logging-format=%s", format)
		}
		// Upstream adds the user's own --vmodule to this one.
		component.ServingArgs = append(component.ServingArgs, "--vmodule="+vmodule.Scheduler)
	}
	return component, nil
}

// controller completes a component that is a client of the API server.
func (b builder) controller(name string, args defaults, port uint32, healthPath string) Component {
	// With an election, a stop or a suspend ends the process, and a restart
	// waits 15 seconds for the old lease.
	args["leader-elect"] = "false"
	kubeconfig := b.dir.ComponentKubeconfig(name)
	serving := defaults{
		"bind-address":              b.options.BindAddress,
		"secure-port":               formatPort(port),
		"tls-cert-file":             b.pki.Cert(pki.Serving),
		"tls-private-key-file":      b.pki.Key(pki.Serving),
		"authentication-kubeconfig": kubeconfig,
		"authorization-kubeconfig":  kubeconfig,
		// The ConfigMap that a lookup reads may not have been written yet.
		"authentication-skip-lookup": "true",
		"client-ca-file":             b.pki.Cert(pki.CA),
	}
	extra := b.bundledArgs(name)
	component := Component{
		Args:        args.with(extra).render(),
		ServingArgs: serving.with(nil).render(),
		IsAdmin:     b.needsAdmin(name),
		WaitsFor:    []string{componentname.KubeApiserver},
	}
	final := serving.with(extra)
	host, _ := final.last("bind-address")
	if port, _ := final.last("secure-port"); port != "0" {
		component.Probe = Probe{URL: "https://" + net.JoinHostPort(ports.DialHost(host), port) + healthPath, Pair: pki.Admin, Authority: pki.CA}
	}
	return component
}

func milliseconds(count int64) time.Duration { return time.Duration(count) * time.Millisecond }

// RunsQuotaController reports whether anything will fill in the status of a ResourceQuota.
func RunsQuotaController(cluster *v1alpha1.KwokctlConfiguration) bool {
	b := builder{cluster: cluster, options: cluster.Options}
	if !b.has(componentname.KubeControllerManager) {
		return false
	}
	var chosen []string
	for _, argument := range (defaults{}).with(b.extraArgs(componentname.KubeControllerManager)) {
		if argument.Key == "controllers" && argument.Value != nil {
			chosen = append(chosen, strings.Split(*argument.Value, ",")...)
		}
	}
	return config.RunsController(chosen, "resourcequota", "resourcequota-controller")
}

const configFlag = "--config"

// SchedulerConfig returns the file that configures the scheduler, or "": that of an extra argument, else of the
// option, else of its image's arguments. The scheduler gets a copy that is connected to this cluster, as the
// file itself may lead it to a real one.
func SchedulerConfig(cluster *v1alpha1.KwokctlConfiguration) string {
	b := builder{cluster: cluster, options: cluster.Options}
	if !b.has(componentname.KubeScheduler) {
		return ""
	}
	// Any other argument would hide those of an image's CMD.
	extra, _ := b.extraArgs(componentname.KubeScheduler).last("config")
	args := defaults{}
	args.setIf("config", cmp.Or(extra, b.options.KubeSchedulerConfig))
	scheduler := Component{
		Name: componentname.KubeScheduler, Path: b.program(componentname.KubeScheduler).Path, Args: args.with(nil).render(),
		Image: config.ImageOf(cluster, componentname.KubeScheduler), Mounts: config.MountsOf(cluster, componentname.KubeScheduler),
	}
	words := scheduler.Args
	// A dry run may not have the image, and a launch reports any other error.
	if process, err := scheduler.Process(); err == nil {
		words = process.Args
	}
	for index, word := range slices.Backward(words) {
		if file, is := strings.CutPrefix(word, configFlag+"="); is {
			return file
		}
		if word == configFlag && index+1 < len(words) {
			return words[index+1]
		}
	}
	return ""
}
