package config_test

import (
	"strings"
	"testing"

	"github.com/kwokctl/kwokctl/pkg/internal/config"
	"github.com/kwokctl/kwokctl/pkg/internal/config/rewrite"
)

func TestDefaultRangesAvoidOverlaps(t *testing.T) {
	enterTempDir(t)
	const server, manager = " --extra-args kube-apiserver=", " --extra-args kube-controller-manager="
	const usual, clusterCIDR = "10.0.0.0/9 10.128.0.0/16 100.64.0.0/10", manager + "cluster-cidr=10.44.0.0/16"
	// The pods', the Services' and the nodes' ranges.
	for flags, want := range map[string]string{
		"": usual,
		server + "service-cluster-ip-range=10.96.0.0/12":     "10.128.0.0/9 10.96.0.0/12 100.64.0.0/10",
		"--service-cidr 10.0.0.0/16":                         "10.128.0.0/9 10.0.0.0/16 100.64.0.0/10",
		"--service-cidr 100.64.0.0/13":                       "10.0.0.0/9 100.64.0.0/13 10.128.0.0/10",
		"--pod-cidr 10.128.0.0/14":                           "10.128.0.0/14 10.0.0.0/16 100.64.0.0/10",
		"--pod-cidr 10.0.0.0/8":                              "10.0.0.0/8 244.0.0.0/16 100.64.0.0/10",
		"--node-cidr 10.0.0.0/24":                            "244.0.0.0/9 10.128.0.0/16 10.0.0.0/24",
		"--pod-cidr 10.0.0.0/8 --service-cidr 100.64.0.0/10": "10.0.0.0/8 100.64.0.0/10 244.0.0.0/10",
		"--forward-allow 10.0.0.9":                           "244.0.0.0/9 10.128.0.0/16 100.64.0.0/10",
		"--forward-allow 0.0.0.0/0":                          usual,
		"--runtime podman --forward-allow hook":              "244.0.0.0/9 10.128.0.0/16 100.64.0.0/10",
		server + "advertise-address=100.100.1.1":             "10.0.0.0/9 10.128.0.0/16 10.192.0.0/10",
		"--pod-cidr fd00::/48":                               "fd00::/48 fd00:10:96::/112 fd00:100:64::/64",
		"--service-cidr fd00:10:244::/112":                   "fd00::/48 fd00:10:244::/112 fd00:100:64::/64",
		"--service-cidr 10.128.0.0/16,fd00::/112":            "10.0.0.0/9,fd00:10:244::/48 10.128.0.0/16,fd00::/112 100.64.0.0/10,fd00:100:64::/64",
		clusterCIDR: usual,
		clusterCIDR + manager + "allocate-node-cidrs":                                       "10.44.0.0/16 10.128.0.0/16 100.64.0.0/10",
		clusterCIDR + manager + "allocate-node-cidrs" + manager + "controllers=*,-nodeipam": usual,
		clusterCIDR + manager + "allocate-node-cidrs --disable kube-controller-manager":     usual,
	} {
		o := input{flags: flags}.mustLoad(t).Cluster.Options
		if got := o.PodCIDR + " " + o.ServiceCIDR + " " + o.NodeCIDR; got != want {
			t.Errorf("%s: got %s, want %s", flags, got, want)
		}
	}
}

func TestKwokProgramRangesAvoidOverlaps(t *testing.T) {
	for flags, want := range map[string]string{
		"--cidr 172.16.0.0/16":    "172.16.0.0/16 100.64.0.0/10",
		"--cidr 100.96.0.0/11":    "100.96.0.0/11 10.0.0.0/10",
		"--node-cidr 10.0.0.0/16": "10.128.0.0/9 10.0.0.0/16",
	} {
		loaded, err := input{flags: "--manage-all-nodes " + flags}.loadKwok(t)
		if err != nil {
			t.Fatal(err)
		}
		if got := loaded.Options.CIDR + " " + loaded.Simulation.NodeCIDR; got != want {
			t.Errorf("%s: got %s, want %s", flags, got, want)
		}
	}
}

func TestViewedRangesStillAvoidOverlaps(t *testing.T) {
	enterTempDir(t)
	viewed, err := rewrite.View(config.Sources{Paths: []string{"-"}, Stdin: strings.NewReader(withOptions("serviceCIDR: 10.96.0.0/12")[0])})
	if err != nil {
		t.Fatal(err)
	}
	if got := (input{files: []string{string(viewed.Text)}}).mustLoad(t).Cluster.Options.PodCIDR; got != "10.128.0.0/9" {
		t.Errorf("the pods' range is %s", got)
	}
}

func TestNetworkArgumentsThatCannotWork(t *testing.T) {
	enterTempDir(t)
	const header = "apiVersion: apiserver.k8s.io/v1beta1\nkind: EgressSelectorConfiguration\n"
	write(t, "direct.yaml", header+"egressSelections: [{name: Cluster, connection: {proxyProtocol: Direct}}]")
	write(t, "typo.yaml", header+"egressSelection: []")
	write(t, "proxy.yaml", header+"egressSelections: [{name: cluster, connection: {proxyProtocol: GRPC, transport: {uds: {udsName: a.sock}}}}]")
	write(t, "plain.yaml", header+"egressSelections: [{name: etcd, connection: {proxyProtocol: HTTPConnect, transport: {tcp: {url: 'http://127.0.0.1:1'}}}}]")
	const egress, manager = " --extra-args kube-apiserver=egress-selector-config-file=", " --extra-args kube-controller-manager="
	for flags, want := range map[string]string{
		egress + "direct.yaml":                         `with Direct for "cluster"`,
		egress + "typo.yaml":                           `unknown field "egressSelection"`,
		egress + "plain.yaml":                          "only over TLS",
		egress + "absent.yaml":                         "absent.yaml",
		egress + "proxy.yaml --unserved-webhooks skip": "flag --unserved-webhooks: it needs kwokctl's proxy",
		"--node-cidr 10.0.0.0/24 --extra-args kube-apiserver=advertise-address=10.0.0.5":        "10.0.0.5 lies in 10.0.0.0/24 (flag --node-cidr)",
		"--nodes 257" + manager + "allocate-node-cidrs" + manager + "cluster-cidr=10.44.0.0/16": "holds the /24 ranges of 256 nodes only",
	} {
		if _, err := (input{flags: flags}).load(t); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", flags, err, want)
		}
	}
}
