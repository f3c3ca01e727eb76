package plan

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/kwokctl/kwokctl/pkg/apis/config/v1alpha1"
	"github.com/kwokctl/kwokctl/pkg/internal/base/componentname"
	"github.com/kwokctl/kwokctl/pkg/internal/instance/daemonapi"
)

// plannedWith takes each program as NAME/VERSION/SOURCE.
func plannedWith(t *testing.T, flags, file, programs string) *Plan {
	t.Helper()
	cluster := configured(t, flags, file)
	for _, text := range strings.Fields(programs) {
		parts := strings.Split(text, "/")
		program := v1alpha1.Program{Name: parts[0], Version: parts[1], Source: parts[2]}
		if program.Source == "disk" || program.Source == "named" {
			program.Path = "/bin/" + program.Name
		}
		cluster.Status.Programs = append(cluster.Status.Programs, program)
	}
	plan, err := New(cluster, "/clusters/kwok", Ports{Scheduler: 10259})
	if err != nil {
		t.Fatal(err)
	}
	return plan
}

func TestWhatDiffersByVersion(t *testing.T) {
	for _, test := range []struct {
		program, text string
		want          bool
	}{
		{"kube-apiserver/v1.26.15/disk", "--shutdown-watch-termination-grace-period", false},
		{"kube-apiserver/v1.27.0/disk", "--shutdown-watch-termination-grace-period", true},
		{"kube-apiserver/v1.35.0/emulated", "--emulated-version=1.35 ", true},
		{"kube-apiserver/v1.35.0/disk", "--emulated-version", false},
		{"kube-controller-manager/v1.34.0/emulated", "--emulated-version=1.34 ", true},
		{"kube-scheduler/v1.30.14/disk", ":10259/healthz", true},
		{"kube-scheduler/v1.31.0/disk", ":10259/readyz", true},
		{"kube-scheduler//named", ":10259/healthz", true},
		{"etcd/v3.7.5/linked", "--warning-apply-duration", true},
		{"etcd/v3.5.21/disk", "--warning-", false},
		{"etcd//named", "--warning-", false},
	} {
		t.Run(test.program, func(t *testing.T) {
			name, _, _ := strings.Cut(test.program, "/")
			component, _ := plannedWith(t, "", "", test.program).Component(name)
			if got := strings.Join(append(component.Args, component.Probe.URL), " "); strings.Contains(got, test.text) != test.want {
				t.Errorf("%s: want %t in %s", test.text, test.want, got)
			}
		})
	}
}

func TestPlacementBySource(t *testing.T) {
	const server, manager, scheduler = componentname.KubeApiserver, componentname.KubeControllerManager, componentname.KubeScheduler
	const inBinary = "is in the binary runtime"
	type reasons = map[string]string
	for name, test := range map[string]struct {
		flags, programs string
		want            reasons
	}{
		"binary runtime":  {"--runtime binary", "", reasons{componentname.Etcd: inBinary, server: inBinary, manager: inBinary, scheduler: inBinary}},
		"named scheduler": {"", "kube-scheduler//named", reasons{scheduler: "runs /bin/kube-scheduler"}},
		"etcd from disk":  {"", "etcd/v3.6.5/disk", reasons{componentname.Etcd: "runs /bin/etcd"}},
		"server from disk": {"", "kube-apiserver/v1.37.0/disk", reasons{
			server: "runs /bin/kube-apiserver", manager: "follows kube-apiserver", scheduler: "follows kube-apiserver",
		}},
		"one emulated minor": {"", "kube-apiserver/v1.35.0/emulated kube-controller-manager/v1.35.0/emulated kube-scheduler/v1.35.0/emulated", reasons{}},
		"emulated scheduler": {"", "kube-scheduler/v1.36.0/emulated", reasons{scheduler: "has a version of its own"}},
	} {
		t.Run(name, func(t *testing.T) {
			got := reasons{}
			for _, component := range plannedWith(t, test.flags, "", test.programs).Components {
				if component.ChildReason != "" {
					got[component.Name] = component.ChildReason
				}
			}
			if diff := cmp.Diff(test.want, got); diff != "" {
				t.Errorf("children (-want +got):\n%s", diff)
			}
		})
	}
}

func TestOwnComponent(t *testing.T) {
	got, _ := plannedWith(t, "--extra-args mine=last", `
components:
- {name: mine, binary: /bin/mine, args: [run, --a=1, --b=1], links: [etcd], workDir: /w, envs: [{name: A, value: own}],
   ports: [{port: 53, protocol: UDP}, {port: 80, hostPort: 8080}]}
componentsPatches:
- {name: mine, extraArgs: [{key: a, value: "2", override: true}, {key: b, value: "2"}], extraEnvs: [{name: A, value: patched}]}
`, "mine/v7/named").Component("mine")
	want := Component{
		Name: "mine", Version: "v7", Source: "named", Path: "/bin/mine", CalledAs: "/bin/mine", ChildReason: "runs /bin/mine",
		Args:    []string{"run", "--a=2", "--b=1", "--b=2", "--last"},
		Env:     []string{"KUBECONFIG=/clusters/kwok/kubeconfig.yaml", "A=own", "A=patched"},
		WorkDir: "/w", WaitsFor: []string{componentname.Etcd}, Probe: Probe{URL: "tcp://127.0.0.1:8080"},
		Listeners: daemonapi.Listeners{{Usual: 80, Address: "127.0.0.1:8080"}},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestStoresElsewhere(t *testing.T) {
	for arg, want := range map[string]string{
		"etcd=log-level=warn":                  "",
		"etcd=data-dir=/data":                  "etcd=data-dir",
		"kube-apiserver=etcd_servers=http://a": "kube-apiserver=etcd-servers",
	} {
		if got := StoresElsewhere(configured(t, "--extra-args "+arg, "")); got != want {
			t.Errorf("%s: got %q, want %q", arg, got, want)
		}
	}
}

func TestCertificatesFollowTheServiceRange(t *testing.T) {
	hosts, err := Hosts(configured(t, "--extra-args kube-apiserver=service-cluster-ip-range=172.17.0.0/24", "").Options)
	if err != nil || !slices.Contains(hosts, "172.17.0.1") {
		t.Errorf("got %v and %v, want the first address of the range", hosts, err)
	}
}
