package plan

import (
	"flag"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/spf13/pflag"

	"github.com/kwokctl/kwokctl/pkg/apis/config/v1alpha1"
	"github.com/kwokctl/kwokctl/pkg/internal/base/componentname"
	"github.com/kwokctl/kwokctl/pkg/internal/base/ports"
	"github.com/kwokctl/kwokctl/pkg/internal/config"
	"github.com/kwokctl/kwokctl/pkg/internal/config/load"
)

var update = flag.Bool("update", false, "rewrite the golden files")

// configured resolves create's flags, and the body of a configuration file.
func configured(t *testing.T, flags, file string) *v1alpha1.KwokctlConfiguration {
	t.Helper()
	set := pflag.NewFlagSet("create", pflag.ContinueOnError)
	options := config.AddFlags(set)
	if err := set.Parse(strings.Fields("--kube-apiserver-port 6443 " + flags)); err != nil {
		t.Fatal(err)
	}
	loaded, err := load.Cluster(config.Sources{Paths: []string{"-"}, Stdin: strings.NewReader("kind: KwokctlConfiguration\n" + file)}, options)
	if err != nil {
		t.Fatal(err)
	}
	return &loaded.Cluster
}

func planned(t *testing.T, flags, file string) *Plan {
	t.Helper()
	plan, err := New(configured(t, flags, file), "/clusters/kwok", Ports{Etcd: 2379, EtcdPeer: 2380, ControllerManager: 10257, Scheduler: 10259, Daemon: 10247})
	if err != nil {
		t.Fatal(err)
	}
	return plan
}

func TestDefaultPlan(t *testing.T) {
	const golden = "testdata/default.golden"
	var got strings.Builder
	for _, c := range planned(t, "", "").Components {
		fmt.Fprintf(&got, "%s waits for %v, probe %q\n", c.Name, c.WaitsFor, c.Probe.URL)
		for _, arg := range c.Args {
			fmt.Fprintf(&got, "  %s\n", arg)
		}
		for _, arg := range c.ServingArgs {
			fmt.Fprintf(&got, "  as a child: %s\n", arg)
		}
	}
	if *update {
		if err := os.WriteFile(golden, []byte(got.String()), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	want, err := os.ReadFile(golden)
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(string(want), got.String()); diff != "" {
		t.Errorf("run with -update if this is meant (-want +got):\n%s", diff)
	}
}

func TestPlacement(t *testing.T) {
	const manager, scheduler = componentname.KubeControllerManager, componentname.KubeScheduler
	type reasons = map[string]string
	environment := func(name string) string {
		return "componentsPatches: [{name: " + name + ", extraEnvs: [{name: A, value: b}]}]"
	}
	for name, test := range map[string]struct {
		flags, file string
		want        reasons
	}{
		"default":              {want: reasons{}},
		"gates for all":        {flags: "--kube-feature-gates A=true", want: reasons{}},
		"ordinary flags":       {flags: "--extra-args kube-apiserver=event-ttl=1m --extra-args kube-controller-manager=controllers=*", want: reasons{}},
		"no leader election":   {flags: "--extra-args kube-scheduler=leader-elect=false", want: reasons{}},
		"simulator's variable": {file: environment(componentname.KwokController), want: reasons{}},
		"leader election":      {flags: "--extra-args kube-scheduler=leader-elect", want: reasons{scheduler: "has leader election of its own"}},
		"logging":              {flags: "--extra-args kube-scheduler=v=4", want: reasons{scheduler: "has logging of its own"}},
		"underscores":          {flags: "--extra-args kube-scheduler=feature_gates=A=true", want: reasons{scheduler: "has feature gates of its own"}},
		"version":              {flags: "--extra-args kube-controller-manager=emulated-version=1.36", want: reasons{manager: "has a version of its own"}},
		"port":                 {flags: "--kube-controller-manager-port 10257", want: reasons{manager: "has a listener of its own"}},
		"etcd's flag":          {flags: "--extra-args etcd=log-level=warn", want: reasons{componentname.Etcd: "has arguments of its own"}},
		"API server's logging": {flags: "--extra-args kube-apiserver=v=4", want: reasons{
			manager: "kube-apiserver has logging of its own", scheduler: "kube-apiserver has logging of its own",
		}},
		"API server's variable": {file: environment(componentname.KubeApiserver), want: reasons{
			componentname.KubeApiserver: "has an environment of its own", manager: "follows kube-apiserver", scheduler: "follows kube-apiserver",
		}},
	} {
		t.Run(name, func(t *testing.T) {
			got := reasons{}
			for _, component := range planned(t, test.flags, test.file).Components {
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

func TestArguments(t *testing.T) {
	const server = componentname.KubeApiserver
	patch := func(args string) string {
		return "componentsPatches: [{name: kube-apiserver, extraArgs: [" + args + "]}]"
	}
	for name, test := range map[string]struct {
		flags, file, component, key string
		// want is what follows the key, for each time that it is given.
		want []string
	}{
		"the user's comes last":   {"--extra-args kube-apiserver=external-hostname=b", patch("{key: external-hostname, value: a}"), server, "external-hostname", []string{"=127.0.0.1", "=a", "=b"}},
		"an override replaces":    {"", patch("{key: external-hostname, value: a, override: true}"), server, "external-hostname", []string{"=a"}},
		"an override of nothing":  {"", patch("{key: event-ttl, value: 1m, override: true}"), server, "event-ttl", []string{"=1m"}},
		"a bare flag":             {"--extra-args kube-apiserver=profiling", "", server, "profiling", []string{""}},
		"an empty value":          {"--extra-args kube-apiserver=cors-allowed-origins=", "", server, "cors-allowed-origins", []string{"="}},
		"not another's":           {"--extra-args kube-scheduler=profiling", "", server, "profiling", nil},
		"our list is dropped":     {"--extra-args kube-apiserver=authorization-mode=RBAC", "", server, "authorization-mode", []string{"=RBAC"}},
		"ours would conflict":     {"--extra-args kube-apiserver=authorization-config=/a", "", server, "authorization-mode", nil},
		"no authorization":        {"--kube-authorization=false", "", server, "authorization-mode", []string{"=AlwaysAllow"}},
		"no admission":            {"--kube-admission=false", "", server, "admission-control", []string{"="}},
		"nobody to lift a taint":  {"--disable kube-controller-manager", "", server, "disable-admission-plugins", []string{"=TaintNodesByCondition"}},
		"etcd's listener moved":   {"--extra-args etcd=listen-client-urls=https://0.0.0.0:9", "", server, "etcd-servers", []string{"=https://127.0.0.1:9"}},
		"etcd's times go as one":  {"--extra-args etcd=heartbeat-interval=100", "", componentname.Etcd, "election-timeout", nil},
		"etcd stays on loopback":  {"--kube-apiserver-bind-address 0.0.0.0", "", componentname.Etcd, "listen-client-urls", []string{"=https://127.0.0.1:2379"}},
		"gates reach a scheduler": {"--kube-feature-gates A=true", "", componentname.KubeScheduler, "feature-gates", []string{"=A=true"}},
		"IPv6 Services": {
			"--service-cidr fd00::/112 --pod-cidr fd01::/48 --node-cidr fd02::/64", "", server, "advertise-address", []string{"=2001:db8:6443::1"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			component, _ := planned(t, test.flags, test.file).Component(test.component)
			var got []string
			for _, arg := range component.Args {
				if key, _, _ := strings.Cut(arg, "="); key == "--"+test.key {
					got = append(got, arg[len(key):])
				}
			}
			if !slices.Equal(got, test.want) {
				t.Errorf("--%s: got %q, want %q", test.key, got, test.want)
			}
		})
	}
}

func TestStatusIsTheHeartbeatWithoutLeases(t *testing.T) {
	for flags, want := range map[string]time.Duration{"": 10 * time.Minute, "--node-lease-duration-seconds 0": 25 * time.Second, "--node-lease-duration-seconds 0 --heartbeat-factor 5": 50 * time.Second} {
		if got := planned(t, flags, "").Simulator.StatusPeriod; got != want {
			t.Errorf("with %q the period is %s, want %s", flags, got, want)
		}
	}
}

func TestSimulatorTakesKwoksArguments(t *testing.T) {
	const arg = " --extra-args kwok-controller="
	plan := planned(t, arg+"v=-4"+arg+"node-lease-duration-seconds=60"+arg+"enable-crds=Stage", "")
	if plan.SimulatorLevel != slog.LevelDebug || plan.Simulator.LeaseDuration != time.Minute || len(plan.Simulator.Kwok.FromAPI) != 1 {
		t.Errorf("got level %s, leases of %s and the kinds %q", plan.SimulatorLevel, plan.Simulator.LeaseDuration, plan.Simulator.Kwok.FromAPI)
	}
}

func TestChoosePorts(t *testing.T) {
	options := v1alpha1.KwokctlOptions{KubeSchedulerPort: 99}
	var next uint32
	pick := func(string) (uint32, error) { next++; return next, nil }
	got, err := ChoosePorts(options, func(string, uint32) error { return nil }, pick)
	if want := (Ports{Etcd: 1, EtcdPeer: 2, ControllerManager: 3, Scheduler: 99, Daemon: 4}); err != nil || got != want {
		t.Errorf("got %+v and %v, want %+v", got, err, want)
	}
	_, err = ChoosePorts(options, func(string, uint32) error { return ports.ErrTaken }, pick)
	if err == nil || !strings.HasSuffix(err.Error(), "--kube-scheduler-port") {
		t.Errorf("got %v, want an error that names the flag", err)
	}
}
