package config

import (
	"fmt"
	"slices"
	"strings"
)

// The runtimes.
const (
	// Embedded runs the control plane inside the cluster's daemon.
	Embedded = "embedded"
	// Binary runs it as upstream's unmodified programs, each a child of the daemon.
	Binary = "binary"
)

func runtimes() []string {
	return []string{Embedded, Binary}
}

func checkRuntime(name string) error {
	return checkChoice("runtime", name, runtimes(), unsupportedRuntimes())
}

// resolveRuntime picks the first usable entry of Runtimes, unless the user named a runtime.
func (l *loader) resolveRuntime() {
	candidates := l.options.Runtimes
	l.options.Runtimes = nil
	if len(candidates) == 0 || l.origins["runtime"] != "" {
		return
	}
	for _, name := range candidates {
		if slices.Contains(runtimes(), name) {
			l.options.Runtime = name
			return
		}
	}
	l.fail(l.name("runtimes"), fmt.Errorf("this release does not support any of %q; add %s", candidates, strings.Join(runtimes(), " or ")))
}
