package plan

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/kwokctl/kwokctl/pkg/apis/config/v1alpha1"
	"github.com/kwokctl/kwokctl/pkg/internal/base/componentname"
	"github.com/kwokctl/kwokctl/pkg/internal/release/skew"
)

// A flag that we set can break the user's value for it, so an e2e test gives each one to a real cluster.
func TestEachOwnFlagIsTried(t *testing.T) {
	const path = "../../../../test/e2e/testdata/own_flags.txtar"
	script, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	// Each line turns on flags that a default cluster lacks. Any existing file will do for a plan.
	for _, flags := range []string{
		"",
		"--disable kube-controller-manager",
		"--kube-admission=false --kube-authorization=false --disable-qps-limits --explain-scheduling --kube-feature-gates A=true --kube-runtime-config a/v1=true " +
			"--kube-audit-policy plan.go --kube-scheduler-config plan.go " +
			"--extra-args kube-apiserver=advertise-address=127.0.0.1 --extra-args kube-controller-manager=allocate-node-cidrs",
	} {
		cluster := configured(t, flags, "")
		cluster.Status.LogLevel, cluster.Status.NoSync = -4, true
		upstream := []string{componentname.Etcd, componentname.KubeApiserver, componentname.KubeControllerManager, componentname.KubeScheduler}
		for _, name := range upstream[1:] {
			cluster.Status.Programs = append(cluster.Status.Programs, v1alpha1.Program{Name: name, Version: "v1.36.0", Source: string(skew.Emulated)})
		}
		plan, err := New(cluster, "/clusters/kwok", Ports{})
		if err != nil {
			t.Fatal(err)
		}
		for _, component := range plan.Components {
			for _, arg := range component.ChildArgs() {
				key, _, _ := strings.Cut(strings.TrimPrefix(arg, "--"), "=")
				tried := regexp.MustCompile(`(?m)^  --extra-args ` + regexp.QuoteMeta(component.Name+"="+key+"="))
				if slices.Contains(upstream, component.Name) && !tried.Match(script) {
					t.Errorf("we set --%s of %s: make a user's value for it work, or refuse it in config.checkArgs, and try it in %s", key, component.Name, path)
				}
			}
		}
	}
}

func TestOurFlagsFollowTheUsers(t *testing.T) {
	const server, manager = componentname.KubeApiserver, componentname.KubeControllerManager
	for _, test := range []struct{ given, component, key, want string }{
		{"etcd=name=a", componentname.Etcd, "initial-cluster", "a=https://127.0.0.1:2380"},
		{"etcd=initial-advertise-peer-urls=http://b:1,http://c:1", componentname.Etcd, "initial-cluster", "kwok=http://b:1,kwok=http://c:1"},
		{"etcd=initial-cluster=a=http://b:1", componentname.Etcd, "name", "a"},
		{"etcd=initial-cluster=a=http://b:1,c=http://d:1 etcd=name=c", componentname.Etcd, "initial-advertise-peer-urls", "http://d:1"},
		{"kube-apiserver=advertise-address=::1", server, "endpoint-reconciler-type", "none"},
		{"kube-apiserver=advertise-address=192.0.2.1", server, "endpoint-reconciler-type", ""},
		{"kube-apiserver=service-account-signing-endpoint=@signer", server, "service-account-key-file", ""},
		{"kube-apiserver=service-account-signing-key-file=/a kube-apiserver=service-account-key-file=/a", server, "service-account-key-file", "/clusters/kwok/pki/sa.key /a"},
		{"kube-apiserver=requestheader-allowed-names=a", server, "requestheader-allowed-names", "front-proxy-client a"},
		{"kube-apiserver=requestheader-allowed-names=", server, "requestheader-allowed-names", ""},
		{"kube-apiserver=kubelet-preferred-address-types=Hostname", server, "kubelet-preferred-address-types", "Hostname"},
		{"kube-controller-manager=allocate-node-cidrs", manager, "cluster-cidr", "10.0.0.0/9"},
	} {
		component, _ := planned(t, "--extra-args "+strings.ReplaceAll(test.given, " ", " --extra-args "), "").Component(test.component)
		var values []string
		for _, arg := range component.Args {
			if value, found := strings.CutPrefix(arg, "--"+test.key+"="); found {
				values = append(values, value)
			}
		}
		if got := strings.Join(values, " "); got != test.want {
			t.Errorf("with %s, --%s is %q, want %q", test.given, test.key, got, test.want)
		}
	}
}
