package plan

import (
	"path"
	"slices"
	"strings"

	"github.com/kwokctl/kwokctl/pkg/internal/base/componentname"
	"github.com/kwokctl/kwokctl/pkg/internal/config"
	"github.com/kwokctl/kwokctl/pkg/internal/release/imagestore"
)

const ownVersion = "has a version of its own"

// flagGroup names flags by patterns. gives is what they configure, for messages.
type flagGroup struct {
	gives    string
	patterns string
}

// processWide are the flags that upstream keeps in globals, so that all the
// components of one process share them.
func processWide() []flagGroup {
	return []flagGroup{
		{"logging", "v vmodule log-* logging-format"},
		{"feature gates", "feature-gates"},
		{"a version", "emulated-version min-compatibility-version"},
		{"metrics settings", "allow-metric-labels* disabled-metrics show-hidden-metrics-for-version"},
	}
}

// separateProcessOnly are the flags of the controller manager and the scheduler that have an effect only in a separate process.
func separateProcessOnly() []flagGroup {
	return []flagGroup{
		{"leader election", "leader-elect* enable-leader-migration leader-migration-config"},
		{"a listener", "secure-port bind-address cert-dir tls-* *http2* permit-*-sharing profiling contention-profiling " +
			"authentication-* authorization-* client-ca-file requestheader-*"},
		{"a connection", "master kubeconfig"},
		{"an output file", "write-config-to"},
	}
}

// firstMatch returns what the first argument that is in one of the groups configures, or "".
func firstMatch(groups []flagGroup, extra arguments) string {
	for _, argument := range extra {
		for _, group := range groups {
			if slices.ContainsFunc(strings.Fields(group.patterns), func(pattern string) bool {
				matched, _ := path.Match(pattern, argument.Key)
				return matched
			}) {
				return group.gives
			}
		}
	}
	return ""
}

// NeedsOwnProcess reports whether a flag of the controller manager or the
// scheduler keeps it from running embedded. A test in controlplane asks it of each of upstream's flags.
func NeedsOwnProcess(flag string) bool {
	return firstMatch(append(processWide(), separateProcessOnly()...), arguments{{Key: flag}}) != ""
}

// place decides which components cannot run inside the daemon.
func (b builder) place(components []Component) {
	var apiServerReason string
	for index := range components {
		component := &components[index]
		if isOurs(component.Name) && component.Path == "" {
			continue // These always run in the daemon, which gets the simulator's variables.
		}
		switch {
		case component.ChildReason != "":
		case component.Image != "":
			component.ChildReason = "runs the program of " + strings.TrimPrefix(component.Image, imagestore.Scheme)
		case component.Path != "":
			component.ChildReason = "runs " + component.Path
		case b.options.Runtime == config.Binary:
			component.ChildReason = "is in the binary runtime"
		case len(component.Env) > 0:
			component.ChildReason = "has an environment of its own"
		default:
			component.ChildReason = b.childReason(component.Name, apiServerReason)
		}
		if component.Name == componentname.KubeApiserver {
			apiServerReason = component.ChildReason
		}
	}
}

func (b builder) childReason(name, apiServerReason string) string {
	extra := b.extraArgs(name)
	switch name {
	case componentname.Etcd:
		if len(extra) > 0 {
			return "has arguments of its own"
		}
	case componentname.KubeControllerManager, componentname.KubeScheduler:
		// Leader election is off anyway, and saying so changes nothing.
		extra = slices.DeleteFunc(extra, func(argument argument) bool {
			return argument.Key == "leader-elect" && argument.Value != nil && *argument.Value == "false"
		})
		if gives := firstMatch(append(processWide(), separateProcessOnly()...), extra); gives != "" {
			return "has " + gives + " of its own"
		}
		if (name == componentname.KubeControllerManager && b.options.KubeControllerManagerPort != 0) ||
			(name == componentname.KubeScheduler && b.options.KubeSchedulerPort != 0) {
			return "has a listener of its own"
		}
		if b.has(componentname.Prometheus) && !b.hasVirtualClock() {
			return "is scraped by " + componentname.Prometheus
		}
		if apiServerReason != "" {
			return "follows " + componentname.KubeApiserver
		}
		if b.emulatedMinor(name) != b.emulatedMinor(componentname.KubeApiserver) {
			return ownVersion
		}
		if gives := firstMatch(processWide(), b.extraArgs(componentname.KubeApiserver)); gives != "" {
			return componentname.KubeApiserver + " has " + gives + " of its own"
		}
	}
	return ""
}
