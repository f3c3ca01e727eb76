package config

import (
	"fmt"
	"regexp"
	"slices"

	"github.com/kwokctl/kwokctl/pkg/internal/config/kwokcompat"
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

// Runtimes lists the supported runtimes.
func Runtimes() []string {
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
		return fmt.Errorf("runtime %q: %w; use the default runtime, which needs no container, or --runtime %s", name, kwokcompat.ErrUnsupported, other)
	}
	return CheckChoice("runtime", name, Runtimes())
}

var networkName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_.-]*$`)

func checkNetwork(name string) error {
	// The engines take these for modes, and not for networks.
	if !networkName.MatchString(name) || slices.Contains([]string{"host", "none", "private", "slirp4netns", "pasta"}, name) {
		return fmt.Errorf("want the name of a network that containers share and that can publish ports, found %q", name)
	}
	return nil
}
