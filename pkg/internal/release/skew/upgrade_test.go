package skew

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

func TestUpgrade(t *testing.T) {
	short := strings.NewReplacer(KubeApiserver, "api", KubeControllerManager, "kcm", KubeScheduler, "sched", " (emulated)", "e", " -> ", ">")
	for _, test := range []struct {
		name, from, ask, only string
		steps                 []string
		want, warning         string
	}{
		{name: "one minor", from: "api=v1.35.1", ask: "api=v1.36.3",
			steps: []string{"api v1.35.1>v1.36.3", "kcm v1.35.1>v1.36.3, sched v1.35.1>v1.36.3", "kubelet v1.35.1>v1.36.3"}},
		{name: "a patch", from: "api=v1.36.1; disable:kcm", ask: "api=v1.36.3", want: "kcm=absent",
			steps: []string{"api v1.36.1>v1.36.3", "sched v1.36.1>v1.36.3", "kubelet v1.36.1>v1.36.3"}},
		{name: "through the floor of emulation", from: "api=v1.33.4; disable:kcm", ask: "api=1.35; disk:kubectl=1.35.1", want: "kubectl=1.35.1/disk",
			steps: []string{"api v1.33.4>v1.34e stops [sched]", "sched v1.33.4>v1.34e", "kubelet v1.33.4>v1.34.0",
				"api v1.34e>v1.35e", "sched v1.34e>v1.35e", "kubelet v1.34.0>v1.35.0"}},
		{name: "laggards first", from: "api=1.36; sched=1.35; kubelet=v1.33.1; disable:kcm", ask: "api=1.37",
			steps: []string{"sched v1.35e>v1.36e", "kubelet v1.33.1>v1.36.0", "api v1.36e>v1.37.2", "sched v1.36e>v1.37.2", "kubelet v1.36.0>v1.37.2"}},
		{name: "constrained components lag", from: "api=1.36", ask: "api=1.37; sched=oldest; kubelet=1.36",
			steps: []string{"api v1.36e>v1.37.2", "kcm v1.36e>v1.37.2"}},
		{name: "etcd a minor at a time", from: "etcd=v3.5.30", ask: "api=1.37; etcd=3.7", steps: []string{"etcd v3.5.30>v3.6.18", "etcd v3.6.18>v3.7.5"}},
		{name: "already there", from: "api=v1.35.3; etcd=3.6", ask: "api=1.35; disk:all=1.35.1; disk:all=1.35.9"},
		{name: "already there by emulation", from: "api=1.35", ask: "api=1.35; disk:all=1.35.1"},
		{name: "from emulation to a release", from: "api=1.36", ask: "api=v1.36.0", want: "sched=1.36.0/download",
			steps: []string{"api v1.36e>v1.36.0", "kcm v1.36e>v1.36.0, sched v1.36e>v1.36.0"}},
		{name: "a named scheduler stays", from: "api=1.36; named:sched=1.36.1; disable:kcm", ask: "api=1.37", want: "sched=1.36.1/named",
			steps: []string{"api v1.36e>v1.37.2", "kubelet v1.36.0>v1.37.2"}},
		{name: "a named scheduler waits for its successor", from: "api=1.35; named:sched=1.34.3; disable:kcm", ask: "api=1.37; named:sched=1.37.1; kubelet=1.35",
			steps: []string{"api v1.35e>v1.36e stops [sched]", "api v1.36e>v1.37.2 stops [sched]", "sched v1.34.3>v1.37.1 (/named/1.37.1/sched)"}},
		{name: "only the API server", from: "api=1.36", ask: "api=1.37; kubelet=1.37", only: KubeApiserver,
			steps: []string{"api v1.36e>v1.37.2"}, warning: "given for kubelet is not used"},
		{name: "only the API server, into skew", from: "api=1.34; disable:kcm", ask: "api=1.37; skew", only: KubeApiserver, warning: "kube-scheduler v1.34 (emulated) is too old",
			steps: []string{"api v1.34e>v1.35e", "api v1.35e>v1.36e stops [sched]", "api v1.36e>v1.37.2"}},
		{name: "only the scheduler", from: "sched=1.36; kcm=1.36", ask: "api=1.37", only: KubeScheduler, steps: []string{"sched v1.36e>v1.37.2"}},
		{name: "only kubectl", from: "", ask: "kubectl=1.36", only: Kubectl, steps: []string{"kubectl v1.37.2>v1.36.8"}},
	} {
		t.Run(test.name, func(t *testing.T) {
			steps, warnings, err := Upgrade(mustSolve(t, test.from), ask(t, test.ask), test.only)
			if err != nil {
				t.Fatal(err)
			}
			var got []string
			for _, step := range steps {
				if len(step.Stopped) > 0 {
					step.Description += fmt.Sprint(" stops ", step.Stopped)
				}
				got = append(got, short.Replace(step.Description))
			}
			if !slices.Equal(got, test.steps) {
				t.Fatalf("steps:\n%q\nwant:\n%q", got, test.steps)
			}
			if test.want != "" {
				wantChoices(t, steps[len(steps)-1].Set, test.want)
			}
			wantText(t, "warnings", warnings, test.warning)
		})
	}
}

func TestUpgradeErrors(t *testing.T) {
	for _, test := range []struct{ name, from, ask, only, want string }{
		{"older minor", "api=1.35", "api=1.33; skew; offline", "", "kube-apiserver is at v1.35 (emulated), so 1.33 would be a downgrade"},
		{"older patch", "api=v1.33.4", "api=v1.33.3", "", "downgrade"},
		{"older etcd", "", "etcd=3.6", "", "etcd is at v3.7.5, so 3.6 would be a downgrade"},
		{"older named program", "", "named:sched=1.36.1", "", "so v1.36.1 would be a downgrade"},
		{"older kubelet", "", "api=1.36", Kubelet, "kubelet is at v1.37.2"},
		{"named scheduler left behind", "named:sched=1.34.3", "api=1.37", "", "kube-scheduler v1.34.3 is too old for kube-apiserver v1.37.2"},
		{"etcd left behind", "api=1.30; etcd=3.4", "api=1.31", "", "works: --kube-version 1.31 --component-version etcd=3.5\n"},
		{"only the API server, too far", "api=1.35", "api=1.37", KubeApiserver, "works: --kube-version 1.36\n"},
		{"scheduler ahead of the server", "api=1.35", "api=1.36", KubeScheduler, "too new"},
		{"no source on the way", "api=v1.32.3", "api=1.35; offline", "", "there is no source for 1.33"},
		{"disabled component", "disable:sched", "api=1.37", KubeScheduler, "runs no kube-scheduler"},
		{"unknown component", "", "api=1.37", "scheduler", "unknown component"},
	} {
		t.Run(test.name, func(t *testing.T) {
			_, _, err := Upgrade(mustSolve(t, test.from), ask(t, test.ask), test.only)
			wantError(t, err, test.want)
		})
	}
}
