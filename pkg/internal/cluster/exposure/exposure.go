// Package exposure warns of options that open a cluster to other users or machines.
package exposure

import (
	"fmt"
	"net"
	"net/url"
	"slices"
	"strings"

	"github.com/kwokctl/kwokctl/pkg/apis/config/v1alpha1"
	"github.com/kwokctl/kwokctl/pkg/internal/base/componentname"
	"github.com/kwokctl/kwokctl/pkg/internal/cluster/handle"
	"github.com/kwokctl/kwokctl/pkg/internal/config/kwokcompat"
	"github.com/kwokctl/kwokctl/pkg/internal/instance/plan"
)

const noAuthorization = "authorization is off: every certificate and token of the cluster has an administrator's rights"

// configWarnings lists what a configuration allows that a default cluster does not.
func configWarnings(cluster *v1alpha1.KwokctlConfiguration) []string {
	options := cluster.Options
	warnings := append(unlessLoopback("the API server listens", options.KubeApiserverBindAddress),
		unlessLoopback("etcd and the other components listen", options.BindAddress)...)
	if plan.InsecureURL(options) != "" {
		warnings = append(warnings, fmt.Sprintf("port %d is unauthenticated: it gives %s an administrator's rights",
			options.KubeApiserverInsecurePort, whoReaches(options.BindAddress)))
		if origins := plan.AllowedOrigins(cluster); len(origins) > 0 {
			warnings = append(warnings, "web pages whose origin matches "+strings.Join(origins, " or ")+" get those rights too")
		}
	}
	if !*options.KubeAuthorization {
		warnings = append(warnings, noAuthorization)
	}
	if options.Network != "" {
		warnings = append(warnings, fmt.Sprintf("the containers of network %s can reach the API server; credentials are still required", options.Network))
	}
	for _, patch := range cluster.ComponentsPatches {
		for _, arg := range patch.ExtraArgs {
			if arg.Value != nil && kwokcompat.AdoptedArgs(patch.Name)[arg.Key] == "" {
				warnings = append(warnings, argumentWarnings(patch.Name, arg.Key, *arg.Value)...)
			}
		}
		for _, variable := range patch.ExtraEnvs {
			// etcd reads these as flags.
			if key, isFlag := strings.CutPrefix(variable.Name, "ETCD_"); isFlag {
				warnings = append(warnings, argumentWarnings(patch.Name, strings.ReplaceAll(strings.ToLower(key), "_", "-"), variable.Value)...)
			}
		}
	}
	callers := "the API server"
	if len(options.RunImages) > 0 {
		callers += " and running pods"
		if len(warnings) > 0 {
			warnings = append(warnings, "with --run-image, whoever may create a pod runs programs on this machine, in a sandbox that limits no memory, CPU or disk")
		}
	}
	if len(options.ForwardAllow) > 0 {
		warnings = append(warnings, "whoever may annotate a Service can have "+callers+" call "+strings.Join(options.ForwardAllow, ", "))
	}
	return warnings
}

func argumentWarnings(component, key, value string) (warnings []string) {
	switch {
	case key == "bind-address":
		return unlessLoopback(component+" listens", value)
	case key == "authorization-mode" && strings.Contains(value, "AlwaysAllow"):
		return []string{noAuthorization}
	case key == "authorization-always-allow-paths" && value != "":
		return []string{fmt.Sprintf("%s serves %s without credentials", component, value)}
	case component != componentname.Etcd || !strings.HasPrefix(key, "listen-"):
		return nil
	}
	for text := range strings.SplitSeq(value, ",") {
		switch listener, err := url.Parse(text); {
		case err != nil: // etcd refuses it.
		case listener.Scheme == "https":
			warnings = append(warnings, unlessLoopback("etcd listens", listener.Hostname())...)
		case listener.Scheme == "http" && key == "listen-metrics-urls":
			warnings = append(warnings, fmt.Sprintf("%s is unauthenticated: it gives %s etcd's metrics", text, whoReaches(listener.Hostname())))
		case listener.Scheme == "http":
			warnings = append(warnings, fmt.Sprintf("%s is unauthenticated: it gives %s every object in etcd, Secrets included", text, whoReaches(listener.Hostname())))
		}
	}
	return warnings
}

func unlessLoopback(who, host string) []string {
	if isLoopback(host) {
		return nil
	}
	return []string{fmt.Sprintf("%s on %s, which other machines may be able to reach; credentials are still required", who, host)}
}

func whoReaches(host string) string {
	if isLoopback(host) {
		return "every user of this machine"
	}
	return "whoever reaches this machine"
}

func isLoopback(host string) bool { return host == "localhost" || net.ParseIP(host).IsLoopback() }

// Warn prints a warning for each way in which the cluster is more open than a default one.
func Warn(c *handle.Cluster) {
	c.Warn(configWarnings(c.Config)...)
}

// WarnOfPrometheus warns that the cluster's Prometheus, if it has one, needs no credentials.
func WarnOfPrometheus(c *handle.Cluster) {
	if !slices.Contains(c.Config.Options.Components, componentname.Prometheus) {
		return
	}
	where, who := plan.PrometheusListener(c.Config), "every user of this machine"
	host, port, _ := net.SplitHostPort(where) // The plan has refused a bad one.
	if port == "0" {
		where = "a free port of " + host + ", which " + c.CommandFor("get", "components", "-o", "wide") + " shows,"
	}
	if !isLoopback(host) {
		who = "other machines"
	}
	c.Console.Warn(componentname.Prometheus + " listens on " + where + " without credentials of kwokctl's: " + who + " can read the cluster's metrics")
}
