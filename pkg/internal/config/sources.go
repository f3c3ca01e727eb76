package config

import (
	"slices"
	"strings"

	"github.com/kwokctl/kwokctl/pkg/internal/base/version"
	"github.com/kwokctl/kwokctl/pkg/internal/release/skew"
)

const (
	versionVariable = variablePrefix + "KUBE_VERSION"
	// RunVersionVariable repeats the KWOK_KUBE_VERSION that `run` exports. While the two are
	// equal, that variable describes the run's cluster, and is not something that the user asked for.
	RunVersionVariable = variablePrefix + "RUN_KUBE_VERSION"
)

// SplitRunVersion takes the version of an enclosing run, if there is one, out of the environment.
func SplitRunVersion(getenv func(string) string) (rest func(string) string, runVersion string) {
	if runVersion = getenv(RunVersionVariable); runVersion != getenv(versionVariable) {
		return getenv, ""
	}
	return func(name string) string {
		if name == versionVariable {
			return ""
		}
		return getenv(name)
	}, runVersion
}

// inheritVersion makes the version of an enclosing run the default, so that the clusters of a test suite
// follow `run --kube-version`. It gives way to all that chooses the API server, but for the default file's kubeVersion.
func (l *loader) inheritVersion() {
	inherited, defaultFile := l.sources.RunVersion, l.sources.DefaultFile
	// The linked release is the default anyway, and as a constraint it would keep the solver from lowering the API server.
	if inherited == "" || inherited == version.Kubernetes {
		return
	}
	origin := l.origins["kubeVersion"]
	asked := origin != "" && (defaultFile == "" || !strings.HasPrefix(origin, defaultFile))
	named := l.options.KubeApiserverBinary != "" || l.options.KubeApiserverImage != ""
	constrained := slices.ContainsFunc(l.options.ComponentVersions, func(entry string) bool { return strings.HasPrefix(entry, skew.KubeApiserver+"=") })
	if !asked && !named && !constrained {
		l.options.KubeVersion, l.origins["kubeVersion"] = inherited, versionVariable
	}
}
