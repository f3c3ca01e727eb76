package skew

import "testing"

func TestSolve(t *testing.T) {
	const oldKubectl = "kubectl v1.37.2 is too new"
	for _, test := range []struct{ name, ask, want, warning, remark string }{
		{name: "all linked by default", ask: "disk:all=1.38.0; disk:all=1.37.3; disk:etcd=3.8.0; disk:kubectl=1.38.0",
			want: "etcd=3.7.5/linked api=1.37.2/linked kcm=1.37.2/linked sched=1.37.2/linked kubelet=1.37.2/simulated kubectl=1.37.2/linked"},
		{name: "latest is linked", ask: "api=latest; disk:all=1.38.0", want: "api=1.37.2/linked sched=1.37.2/linked"},
		{name: "emulation", ask: "api=1.36", want: "api=1.36.0/emulated kcm=1.36.0/emulated kubelet=1.36.0/simulated kubectl=1.37.2/linked"},
		{name: "disk before emulation", ask: "api=1.36; disk:all=1.36.1; disk:all=1.36.3", want: "api=1.36.3/disk sched=1.36.3/disk"},
		{name: "download without emulation", ask: "api=1.36; binary", want: "api=1.36.8/download kcm=1.36.8/download etcd=3.7.5/linked"},
		{name: "a gap in emulation", ask: "api=1.36; gap:all=1.36", want: "api=1.36.8/download kcm=1.36.8/download sched=1.36.8/download",
			remark: "kube-apiserver is the real release v1.36.8, as emulated 1.36 lacks a gate"},
		{name: "a gap for one component", ask: "api=1.36; gap:sched=1.36", want: "api=1.36.0/emulated kcm=1.36.0/emulated sched=1.36.8/download", remark: "kube-scheduler is the real"},
		{name: "a gap in another minor", ask: "api=1.36; gap:all=1.35", want: "api=1.36.0/emulated"},
		{name: "a patch is never emulated", ask: "api=v1.36.0", want: "api=1.36.0/download sched=1.36.0/download"},
		{name: "a range within a minor is not emulated", ask: "api=<=1.36.3", want: "api=1.36.3/download"},
		{name: "companions of an exact release", ask: "api=v1.36.1; disk:api=1.36.1; disk:sched=1.36.3", want: "api=1.36.1/disk sched=1.36.1/download kcm=1.36.1/download"},
		{name: "same release before linked", ask: "api=v1.37.1; disk:all=1.37.1", want: "sched=1.37.1/disk kubelet=1.37.1/simulated"},
		{name: "emulated companions of an emulated server", ask: "api=1.36; disk:sched=1.36.3", want: "sched=1.36.0/emulated"},
		{name: "release beyond the catalog", ask: "api=v1.38.0-rc.0", want: "api=1.38.0-rc.0/download kcm=1.38.0-rc.0/download kubelet=1.38.0-rc.0/simulated"},
		{name: "range", ask: "api=>=1.31 <1.34; disk:all=1.32.3", want: "api=1.33.13/download", remark: oldKubectl},
		{name: "range offline", ask: "api=>=1.31 <1.34; disk:all=1.32.3; offline", want: "api=1.32.3/disk", remark: oldKubectl},
		{name: "kubelet lowers the server", ask: "kubelet=1.33", want: "api=1.36.0/emulated sched=1.36.0/emulated kubelet=1.33.13/simulated"},
		{name: "etcd lowers the server", ask: "named:etcd=3.5.16", want: "api=1.33.13/download etcd=3.5.16/named", remark: oldKubectl},
		{name: "constrained kubectl lowers the server", ask: "kubectl=1.35", want: "api=1.36.0/emulated kubectl=1.35.12/download"},
		{name: "older controller needs a real 1.34", ask: "api=1.34; sched=1.33", want: "api=1.34.13/download kcm=1.34.13/download sched=1.33.13/download", remark: oldKubectl},
		{name: "emulated controller", ask: "sched=1.36", want: "api=1.37.2/linked sched=1.36.0/emulated"},
		{name: "oldest", ask: "kubelet=oldest; sched=oldest; kubectl=oldest; etcd=oldest",
			want: "api=1.37.2/linked kubelet=1.34.13/simulated sched=1.36.0/emulated kubectl=1.36.8/download etcd=3.5.37/download"},
		{name: "oldest at the floor", ask: "api=oldest; kubelet=oldest; kubectl=oldest; sched=oldest",
			want: "api=1.25.16/download kubelet=1.23.17/simulated kubectl=1.24.17/download sched=1.25.16/download"},
		{name: "newest", ask: "api=1.33; kubectl=newest; kubelet=newest", want: "kubectl=1.34.13/download kubelet=1.33.13/simulated"},
		{name: "kubectl from disk", ask: "api=1.35; disk:kubectl=1.36.1; disk:kubectl=1.35.1; disk:kubectl=1.30.0", want: "kubectl=1.35.1/disk"},
		{name: "named kubectl fails nothing", ask: "named:kubectl=1.20.0", want: "api=1.37.2/linked kubectl=1.20.0/named", remark: "kubectl v1.20.0 is too old"},
		{name: "named scheduler", ask: "named:sched=1.35.4", want: "api=1.36.0/emulated sched=1.35.4/named"},
		{name: "named scheduler raises the server", ask: "named:sched=1.38.0; disk:all=1.38.1", want: "api=1.38.1/disk"},
		{name: "unknown scheduler", ask: "named:sched=v0.35.1", want: "api=1.37.2/linked sched=unknown/named", warning: "is unknown, so it is not checked"},
		{name: "named server", ask: "named:api=1.36.1; disk:sched=1.36.3", want: "api=1.36.1/named sched=1.36.3/disk kcm=1.36.0/emulated"},
		{name: "named server downloads its release", ask: "named:api=1.36.1; binary", want: "kcm=1.36.1/download kubelet=1.36.1/simulated"},
		{name: "companion of the minor before", ask: "named:api=1.38.0; offline", want: "kcm=1.37.2/linked"},
		{name: "unknown server", ask: "named:api=fake", want: "api=1.37.2/named kcm=1.37.2/linked", warning: "v1.37.2 is assumed"},
		{name: "unknown server with a constraint", ask: "named:api=fake; api=v1.36.1; offline", want: "api=1.36.1/named kcm=1.36.0/emulated", warning: "v1.36.1 is assumed"},
		{name: "a guess fails nothing", ask: "named:api=fake; named:sched=1.30.0", want: "api=1.37.2/named", warning: "kube-scheduler v1.30.0 is too old"},
		{name: "disabled", ask: "disable:sched; sched=1.25", want: "api=1.37.2/linked sched=absent kcm=1.37.2/linked", warning: "kube-scheduler is disabled"},
		{name: "skew allowed", ask: "api=1.37; sched=1.30; kubelet=1.38; skew", want: "api=1.37.2/linked sched=1.30.14/download kubelet=1.38.0/simulated", warning: "kubelet v1.38.0 is too new"},
		{name: "skew allowed but not needed", ask: "kubelet=1.33; skew", want: "api=1.36.0/emulated"},
	} {
		t.Run(test.name, func(t *testing.T) {
			solution, err := Solve(ask(t, test.ask))
			if err != nil {
				t.Fatal(err)
			}
			wantChoices(t, solution.Set, test.want)
			wantText(t, "warnings", solution.Warnings, test.warning)
			wantText(t, "remarks", solution.Remarks, test.remark)
		})
	}
}

func TestSolveErrors(t *testing.T) {
	for _, test := range []struct {
		name, ask string
		want      []string
	}{
		{"old scheduler", "api=v1.33.4; sched=1.30", []string{
			"kube-scheduler v1.30.14 is too old for kube-apiserver v1.33.4, which admits 1.32 to 1.33 (at most 1 minor older)",
			"works: --kube-version v1.33.4 --component-version kube-scheduler=1.32\n", "--allow-version-skew"}},
		{"latest is not lowered", "api=latest; kubelet=1.33", []string{"works: --kube-version 1.37 --component-version kubelet=1.34\n"}},
		{"moving the server is nearer", "api=1.33; sched=1.35; kubelet=>=1.35", []string{
			"works: --kube-version 1.35 --component-version kube-scheduler=1.35 --component-version 'kubelet=>=1.35'\n"}},
		{"two components", "sched=1.30; kubelet=1.36", []string{"no kube-apiserver admits both that kube-scheduler and kubelet v1.36.8"}},
		{"a named program is kept", "api=1.37; named:sched=1.35.1", []string{"works: --kube-version 1.36\n"}},
		{"a named program must go", "named:api=1.37.1; named:sched=1.35.1", []string{"works: --component-version kube-scheduler=1.36, without --kube-scheduler-binary"}},
		{"floor of emulation", "api=1.34; named:sched=1.33.4; offline", []string{"kube-apiserver v1.34 (emulated), which admits 1.34 only"}},
		{"constrained kubectl", "api=1.33; kubectl=1.37", []string{"kubectl v1.37.2 is too new"}},
		{"offline", "api=1.30; offline; disk:all=1.32.3; skew", []string{
			"kube-apiserver 1.30 needs a download; without one there is v1.32.3, v1.34 (emulated)", "works: --kube-version 1.32\n"}},
		{"unknown minor", "api=1.40", []string{"kube-apiserver 1.40", "1.25 to 1.37", "works: --kube-version 1.37\n"}},
		{"named against its constraint", "api=1.33; named:api=1.34.3; skew", []string{"is kube-apiserver v1.34.3, which does not meet --kube-version 1.33"}},
		{"named below the floor", "named:api=1.17.5; skew", []string{"the oldest supported kube-apiserver is 1.25"}},
		{"all bad input at once", "api=3.5; proxy=1.33; disable:etcd; named:kubelet=1.33.4", []string{
			"not a version of kube-apiserver", `unknown component "proxy"`, "etcd cannot be disabled", "the kubelet is simulated"}},
	} {
		t.Run(test.name, func(t *testing.T) {
			_, err := Solve(ask(t, test.ask))
			wantError(t, err, test.want...)
		})
	}
}

func TestReasons(t *testing.T) {
	set := mustSolve(t, "named:sched=1.34.3; kubelet=oldest")
	for name, want := range map[string]string{
		Etcd:                  "the default; linked in",
		KubeApiserver:         "the closest that admits kube-scheduler; emulated by the linked v1.37.2",
		KubeControllerManager: "follows the API server; emulated by the linked v1.37.2",
		KubeScheduler:         "the program you named",
		Kubelet:               "the oldest allowed; what simulated nodes report",
		Kubectl:               "the default; linked in; out of policy",
	} {
		if choice, _ := set.Get(name); choice.Reason != want {
			t.Errorf("%s: %q, want %q", name, choice.Reason, want)
		}
	}
}

func BenchmarkSolveDefault(b *testing.B) {
	request := ask(b, "")
	for b.Loop() {
		if _, err := Solve(request); err != nil {
			b.Fatal(err)
		}
	}
}
