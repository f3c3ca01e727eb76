package config

import (
	"fmt"
	"net"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
)

// The runtimes.
const (
	// Embedded runs the control plane inside the cluster's daemon.
	Embedded = "embedded"
	// Binary runs it as upstream's unmodified programs, each a child of the daemon.
	Binary = "binary"

	// Docker, Podman and Nerdctl are Embedded inside one container, which the program of that name runs.
	Docker  = "docker"
	Podman  = "podman"
	Nerdctl = "nerdctl"
)

func runtimes() []string {
	return []string{Embedded, Binary, Docker, Podman, Nerdctl}
}

// InContainer reports whether a runtime puts the daemon into a container.
func InContainer(runtime string) bool {
	return runtime == Docker || runtime == Podman || runtime == Nerdctl
}

// alternativeTo is the runtime to use for one of kwok's that is not here, and empty for any other name.
func alternativeTo(runtime string) string {
	return map[string]string{
		"kind": Docker, "kind-podman": Podman, "kind-nerdctl": Nerdctl,
		"lima": Docker, "finch": Docker, "kind-lima": Docker, "kind-finch": Docker,
	}[runtime]
}

func checkRuntime(name string) error {
	if other := alternativeTo(name); other != "" {
		return fmt.Errorf("runtime %q: %w; use the default runtime, which needs no container, or --runtime %s", name, errUnsupported, other)
	}
	return checkChoice("runtime", name, runtimes())
}

var networkName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_.-]*$`)

func checkNetwork(name string) error {
	// The engines take these for modes, and not for networks.
	if !networkName.MatchString(name) || slices.Contains([]string{"host", "none", "private", "slirp4netns", "pasta"}, name) {
		return fmt.Errorf("want the name of a network that containers share and that can publish ports, found %q", name)
	}
	return nil
}

// resolveRuntime picks the first usable entry of Runtimes, unless the user named a runtime.
func (l *loader) resolveRuntime() {
	candidates := l.options.Runtimes
	l.options.Runtimes = nil
	if len(candidates) == 0 || l.origins["runtime"] != "" {
		return
	}
	for _, name := range candidates {
		if slices.Contains(runtimes(), name) && (!InContainer(name) || l.isInstalled(name)) {
			l.options.Runtime = name
			return
		}
	}
	l.fail(l.name("runtimes"), fmt.Errorf("none of %q is both supported and installed; add %s", candidates, Embedded+" or "+Binary))
}

func (l *loader) isInstalled(program string) bool {
	return slices.ContainsFunc(filepath.SplitList(l.sources.Getenv("PATH")), func(dir string) bool {
		_, err := exec.LookPath(filepath.Join(dir, program))
		return filepath.IsAbs(dir) && err == nil
	})
}

// checkContainer refuses the settings that only a container can have, and those that it cannot.
func (l *loader) checkContainer() {
	if !InContainer(l.options.Runtime) {
		if l.options.Network != "" {
			l.fail(l.name("network"), fmt.Errorf("runtime %s has no container; remove it, or add --runtime docker or podman", l.options.Runtime))
		}
		return
	}
	for _, field := range []string{"bindAddress", "kubeApiserverBindAddress"} {
		// Components call each other there, so the address must be the container's as well as the host's.
		if address := net.ParseIP(l.fields[field].String()); address != nil && (address.To4() == nil || !address.IsLoopback() && !address.IsUnspecified()) {
			l.fail(l.name(field), fmt.Errorf("runtime %s cannot listen on %s; give 127.0.0.1 or 0.0.0.0", l.options.Runtime, address))
			return
		}
	}
}
