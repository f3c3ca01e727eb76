package container

import (
	"encoding/json"
	"net"
	"os"
	"regexp"
	"runtime"
	"slices"
	"strconv"

	"github.com/kwokctl/kwokctl/pkg/apis/config/v1alpha1"
	"github.com/kwokctl/kwokctl/pkg/internal/base/componentname"
	"github.com/kwokctl/kwokctl/pkg/internal/base/ports"
	"github.com/kwokctl/kwokctl/pkg/internal/instance/daemonapi"
	"github.com/kwokctl/kwokctl/pkg/internal/instance/plan"
	"github.com/kwokctl/kwokctl/pkg/internal/instance/workdir"
)

// Ports are chosen on the host, and the daemon in the container takes the same numbers.
type Ports struct {
	plan.Ports
	// Tunnel is the port through which the host reaches every listener except the API server's.
	Tunnel uint32
}

// DaemonSpec describes the container of a cluster's daemon. planned must use the chosen ports, and include the cluster's kwok objects.
func DaemonSpec(dir workdir.Dir, stored *v1alpha1.KwokctlConfiguration, planned *plan.Plan, chosen Ports, handover daemonapi.Handover) (Spec, error) {
	handoverText, err := json.Marshal(handover)
	if err != nil {
		return Spec{}, err
	}
	portsText, err := json.Marshal(chosen)
	if err != nil {
		return Spec{}, err
	}
	simulator, _ := planned.Component(componentname.KwokController)
	mounts := Mounts(dir, stored, planned)
	volumes := slices.DeleteFunc(Volumes(planned, mounts), func(v Volume) bool {
		_, err := os.Stat(v.Path)
		return err != nil
	})
	if runtime.GOOS == "linux" {
		volumes = withRoots(volumes, mounts, hostRootsFiles())
	}
	spec := Spec{
		Network:   stored.Options.Network,
		Published: []Port{{stored.Options.KubeApiserverBindAddress, stored.Options.KubeApiserverPort}, {TunnelHost, chosen.Tunnel}},
		Mounts:    mounts,
		Volumes:   volumes,
		Env:       append(namedVariables(dir), simulator.Env...),
		Args:      []string{daemonapi.DaemonCommand, string(dir), string(handoverText), string(portsText)},
	}
	return spec, Engine(stored.Options.Runtime).checkMounts(spec)
}

var word = regexp.MustCompile(`\w+`)

// namedVariables returns the names of the environment variables that a template in the user's files may read.
// No others are passed to the container. The engine takes their values from its own environment.
func namedVariables(dir workdir.Dir) []string {
	objects, _ := os.ReadFile(dir.KwokObjects()) // Most clusters have none.
	words := word.FindAllString(string(objects), -1)
	slices.Sort(words)
	return slices.DeleteFunc(slices.Compact(words), func(name string) bool { return os.Getenv(name) == "" })
}

// TunnelHost is where the tunnel's port is published.
const TunnelHost = "127.0.0.1"

// Tunnelled maps each listener in the container, except the API server's, to its address on the host.
func Tunnelled(options v1alpha1.KwokctlOptions, planned *plan.Plan, chosen Ports) map[string]string {
	host, port, _ := net.SplitHostPort(planned.ControlAddress)
	addresses := []string{net.JoinHostPort(ports.DialHost(host), port)}
	for _, component := range planned.Components {
		for _, listener := range component.Listeners {
			if component.Name != componentname.KubeApiserver {
				addresses = append(addresses, listener.Address)
			}
		}
	}
	bound := []uint32{chosen.Etcd, chosen.ControllerManager, chosen.Scheduler, chosen.Daemon, options.KubeApiserverInsecurePort}
	onHost := map[string]string{}
	for _, address := range addresses {
		onHost[address] = address
		_, port, _ := net.SplitHostPort(address)
		if number, _ := strconv.ParseUint(port, 10, 16); options.BindAddress == net.IPv4zero.String() && slices.Contains(bound, uint32(number)) {
			onHost[address] = net.JoinHostPort(options.BindAddress, port)
		}
	}
	return onHost
}
