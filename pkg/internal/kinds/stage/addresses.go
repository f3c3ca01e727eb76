package stage

import (
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kwokctl/kwokctl/pkg/internal/kinds/expr/templates"
)

// Addresses implements the address functions of templates for one pod or node.
type Addresses interface {
	// NodeIP, NodeName and NodePort say where the kubelet endpoint is.
	NodeIP() string
	NodeName() string
	NodePort() int
	// NodeIPs are a node's first address of each family.
	NodeIPs(node string) []string
	// PodIPs are the pod's addresses from a node's ranges. A template may ask more
	// than once. The function PodIP asks with the name of the pod's own node.
	PodIPs(node string) ([]string, error)
}

// addressFunctions returns the template functions of a kind. Compile calls none of them, so it passes nil addresses and object.
func addressFunctions(kind schema.GroupVersionKind, addresses Addresses, object *Object) templates.Functions {
	nodeIP := func() string { return addresses.NodeIP() }
	switch kind {
	case NodeKind:
		return templates.Functions{
			"NodeIP":   nodeIP,
			"NodeName": func() string { return addresses.NodeName() },
			"NodePort": func() int { return addresses.NodePort() },
		}
	case PodKind:
		podIPs := func(node string, hostNetwork bool, _, _, _ string) ([]string, error) {
			if hostNetwork {
				return addresses.NodeIPs(node), nil
			}
			return addresses.PodIPs(node)
		}
		podIP := func(node string, hostNetwork bool, uid, name, namespace string) (string, error) {
			ips, err := podIPs(node, hostNetwork, uid, name, namespace)
			return first(ips), err
		}
		return templates.Functions{
			"NodeIP":      nodeIP,
			"NodeIPsWith": func(node string) []string { return addresses.NodeIPs(node) },
			"NodeIPWith":  func(node string) string { return first(addresses.NodeIPs(node)) },
			"PodIPsWith":  podIPs,
			"PodIPWith":   podIP,
			"PodIP":       func() (string, error) { return podIP(object.nodeName(), false, "", "", "") },
		}
	}
	return nil
}

func (o *Object) nodeName() string {
	spec, _ := o.json["spec"].(map[string]any)
	name, _ := spec["nodeName"].(string)
	return name
}

func first(addresses []string) string {
	if len(addresses) == 0 {
		return ""
	}
	return addresses[0]
}

// SampleAddresses returns fixed addresses, for use without a cluster.
func SampleAddresses() Addresses { return sampleAddresses{} }

// sampleAddresses are from the ranges that are set aside for documentation.
type sampleAddresses struct{}

func (sampleAddresses) NodeIP() string                  { return "192.0.2.1" }
func (sampleAddresses) NodeName() string                { return "kwok-controller" }
func (sampleAddresses) NodePort() int                   { return 10250 }
func (a sampleAddresses) NodeIPs(string) []string       { return []string{a.NodeIP()} }
func (sampleAddresses) PodIPs(string) ([]string, error) { return []string{"198.51.100.1"}, nil }
