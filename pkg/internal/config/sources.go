package config

import (
	"io"
	"strings"
)

// Sources says where configuration comes from, apart from flags.
type Sources struct {
	// DefaultFile is read first if it exists.
	DefaultFile string
	// Paths are files, kustomization directories or "-" for Stdin. Later ones win.
	Paths []string
	// Stdin is read only if Paths has "-".
	Stdin io.Reader
	// Getenv gives the KWOK_* variables, and HOME for paths that start with ~. Nil is an empty environment.
	Getenv func(string) string
	// RunVersion is the version of the cluster of an enclosing run, if any.
	RunVersion string
	// Strict makes unknown fields errors instead of warnings.
	Strict bool
}

const (
	// VersionVariable sets the option kubeVersion.
	VersionVariable = VariablePrefix + "KUBE_VERSION"
	// RunVersionVariable repeats the KWOK_KUBE_VERSION that `run` exports. While the two are
	// equal, that variable describes the run's cluster, and is not something that the user asked for.
	RunVersionVariable = VariablePrefix + "RUN_KUBE_VERSION"
)

// SplitRunVersion takes the version of an enclosing run, if there is one, out of the environment.
func SplitRunVersion(getenv func(string) string) (rest func(string) string, runVersion string) {
	if runVersion = getenv(RunVersionVariable); runVersion != getenv(VersionVariable) {
		return getenv, ""
	}
	return func(name string) string {
		if name == VersionVariable {
			return ""
		}
		return getenv(name)
	}, runVersion
}

// HomeOnly returns the environment without its KWOK_* variables.
func HomeOnly(getenv func(string) string) func(string) string {
	return func(name string) string {
		if strings.HasPrefix(name, VariablePrefix) {
			return ""
		}
		return getenv(name)
	}
}
