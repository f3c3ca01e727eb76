package skewcheck

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/version"
	fakediscovery "k8s.io/client-go/discovery/fake"
	"k8s.io/client-go/kubernetes/fake"
	clienttesting "k8s.io/client-go/testing"

	"github.com/kwokctl/kwokctl/pkg/internal/release/skew"
)

// clusterOf fakes servers that cannot be run here, such as a vendor's.
func clusterOf(server version.Info, kubelets string) *fake.Clientset {
	var nodes []runtime.Object
	for index, kubelet := range strings.Fields(kubelets) {
		node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint(index)}}
		node.Status.NodeInfo.KubeletVersion = kubelet
		nodes = append(nodes, node)
	}
	client := fake.NewClientset(nodes...)
	client.Discovery().(*fakediscovery.FakeDiscovery).FakedServerVersion = &server
	return client
}

func TestJudge(t *testing.T) {
	for name, test := range map[string]struct {
		server       version.Info
		kubelets, to string
		// want has a line for each finding after the API server's, and then the start of each violation.
		want []string
	}{
		"grouped and sorted": {
			version.Info{GitVersion: "v1.33.4-gke.100"}, "v1.33.1 fake v1.30.0+k3s1 v1.33.1", "",
			[]string{"fake x1 unknown", "v1.30.0+k3s1 x1 ok", "v1.33.1 x2 ok"},
		},
		"too old and too new": {
			version.Info{GitVersion: "v1.33.4"}, "v1.29.9 v1.34.0", "",
			[]string{"v1.29.9 x1 out of policy", "v1.34.0 x1 out of policy", "now: kubelet v1.29.9 is too old", "now: kubelet v1.34.0 is too new"},
		},
		"after an upgrade": {
			version.Info{GitVersion: "v1.33.4"}, "v1.30.0 v1.31.0", "v1.34.0",
			[]string{"v1.30.0 x1 ok, then out of policy", "v1.31.0 x1 ok, then ok", "after the upgrade: kubelet v1.30.0 is too old"},
		},
		"emulation counts": {
			version.Info{GitVersion: "v1.37.2", EmulationMinor: "35+"}, "v1.32.0 v1.36.0", "v1.35.0",
			[]string{"v1.32.0 x1 ok, then ok", "v1.36.0 x1 out of policy, then out of policy", "now: kubelet v1.36.0 is too new", "after the upgrade: kubelet v1.36.0 is too new"},
		},
		"the floor of emulation": {
			version.Info{GitVersion: "v1.34.0", EmulationMinor: "34", MinCompatibilityMinor: "34"}, "v1.31.0", "",
			[]string{"v1.31.0 x1 out of policy", "now: kubelet v1.31.0 is too old"},
		},
		"unknown server": {version.Info{GitVersion: "v0.0.0-master"}, "v1.20.0", "", []string{"v1.20.0 x1 unknown"}},
	} {
		t.Run(name, func(t *testing.T) {
			inventory, err := Gather(t.Context(), clusterOf(test.server, test.kubelets), false)
			if err != nil {
				t.Fatal(err)
			}
			findings, err := Judge(skew.NewCatalog("v1.37.2", "v3.7.5"), inventory, skew.ParseReported(test.to))
			if err != nil {
				t.Fatal(err)
			}
			var got []string
			for _, finding := range findings[1:] {
				line := fmt.Sprintf("%s x%d %s", finding.Version, finding.Count, finding.Now.Status)
				if finding.Then != nil {
					line += ", then " + finding.Then.Status
				}
				got = append(got, line)
			}
			for _, violation := range Violations(findings) {
				start, _, _ := strings.Cut(violation, " for ")
				got = append(got, start)
			}
			if diff := cmp.Diff(test.want, got); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
		})
	}
}

func TestTheAPIServerMayNotSkipAMinor(t *testing.T) {
	for to, want := range map[string][]string{
		"v1.35.9": nil,
		"v1.36.0": nil,
		"v1.37.2": {"after the upgrade: kube-apiserver 1.35 may not skip a minor: upgrade it to 1.36, then 1.37, and the controllers after each step"},
	} {
		for _, server := range []version.Info{{GitVersion: "v1.35.4-gke.1"}, {GitVersion: "v1.37.2", EmulationMinor: "35"}} {
			inventory, err := Gather(t.Context(), clusterOf(server, ""), true)
			if err != nil {
				t.Fatal(err)
			}
			findings, err := Judge(skew.NewCatalog("v1.37.2", "v3.7.5"), inventory, skew.ParseReported(to))
			if got := Violations(findings); err != nil || !cmp.Equal(got, want) {
				t.Errorf("%s to %s: got %q, %v; want %q", server.GitVersion, to, got, err, want)
			}
		}
	}
}

func TestWhatCannotBeListed(t *testing.T) {
	refusing := func(resource string) (*Inventory, error) {
		client := clusterOf(version.Info{GitVersion: "v1.33.4"}, "v1.33.4")
		client.PrependReactor("list", resource, func(clienttesting.Action) (bool, runtime.Object, error) {
			return true, nil, apierrors.NewForbidden(corev1.Resource(resource), "", errors.New("no"))
		})
		return Gather(t.Context(), client, true)
	}
	if got, err := refusing("pods"); err != nil || len(got.Observations) != 1 || len(got.Hidden) != 1 {
		t.Errorf("without pods: got %+v and %v, want the node and one remark", got, err)
	}
	if _, err := refusing("nodes"); !apierrors.IsForbidden(err) {
		t.Errorf("without nodes: got %v, want the refusal", err)
	}
}

func TestImageTag(t *testing.T) {
	for image, want := range map[string]string{
		"etcd:3.5.21-0": "3.5.21-0",
		"example.test:5000/a/b:v1.33.4@sha256:abc": "v1.33.4",
		"example.test:5000/b":                      "",
		"example.test/b@sha256:abc":                "",
	} {
		if got := imageTag(image); got != want {
			t.Errorf("%s: got %q, want %q", image, got, want)
		}
	}
}
