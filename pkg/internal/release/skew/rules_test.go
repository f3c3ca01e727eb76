package skew

import (
	"fmt"
	"testing"
)

func TestRules(t *testing.T) {
	release := func(version string) Server { return Server{Version: ParseReported(version)} }
	emulating := func(minor, compatibility int) Server { return Server{ParseReported("1.37.2"), minor, compatibility} }
	for _, test := range []struct {
		name      string
		server    Server
		component string
		low, high int
	}{
		{"controller manager", release("1.33.4"), KubeControllerManager, 32, 33},
		{"scheduler", release("1.33.4"), KubeScheduler, 32, 33},
		{"cloud controller manager", release("1.33.4"), CloudControllerManager, 32, 33},
		{"kubelet", release("1.33.4"), Kubelet, 30, 33},
		{"kube-proxy", release("1.33.4"), KubeProxy, 30, 33},
		{"kubelet 1.25 lags three", release("1.28.0"), Kubelet, 25, 28},
		{"kubelet 1.24 does not lag three", release("1.27.0"), Kubelet, 25, 27},
		{"kubelet 1.24 lags two", release("1.26.0"), Kubelet, 24, 26},
		{"server older than the catalog", release("1.17.5"), Kubelet, 15, 17},
		{"server newer than the catalog", release("1.45.0"), Kubelet, 42, 45},
		{"pre-release", release("1.38.0-rc.0"), KubeScheduler, 37, 38},
		{"kubectl", release("1.33.4"), Kubectl, 32, 34},
		{"emulation counts as its minor", emulating(35, 0), KubeScheduler, 34, 35},
		{"kubelet under emulation", emulating(35, 34), Kubelet, 32, 35},
		{"controller at the floor of emulation", emulating(34, 0), KubeScheduler, 34, 34},
		{"kubelet at the floor of emulation", emulating(34, 0), Kubelet, 32, 34},
		{"kubectl at the floor of emulation", emulating(34, 0), Kubectl, 34, 35},
		{"reported compatibility widens", emulating(37, 34), KubeScheduler, 34, 37},
		{"reported compatibility narrows", Server{ParseReported("1.34.0"), 34, 34}, KubeScheduler, 34, 34},
	} {
		t.Run(test.name, func(t *testing.T) {
			for minor := 10; minor < 50; minor++ {
				_, broken := testCatalog().Judge(test.server, test.component, newVersion(test.component, minor, 99))
				if broken != (minor < test.low || minor > test.high) {
					t.Errorf("1.%d: broken is %t", minor, broken)
				}
			}
			want := fmt.Sprintf("1.%d to 1.%d", test.low, test.high)
			if test.low == test.high {
				want = fmt.Sprintf("1.%d only", test.low)
			}
			if got := testCatalog().Allowed(test.server, test.component); got != want {
				t.Errorf("Allowed = %q, want %q", got, want)
			}
		})
	}
}

func TestJudge(t *testing.T) {
	for _, test := range []struct{ name, server, component, version, want string }{
		{"old kubelet", "1.33.4", Kubelet, "1.29.1", "kubelet v1.29.1 is too old for kube-apiserver v1.33.4, which admits 1.30 to 1.33 (at most 3 minors older)"},
		{"new scheduler", "1.33.4", KubeScheduler, "1.34.0", "too new for kube-apiserver v1.33.4, which admits 1.32 to 1.33 (never newer than the API server)"},
		{"new kubectl", "1.33.4", Kubectl, "1.35.0", "(at most 1 minor newer)"},
		{"etcd 3.4 until 1.30", "1.30.0", Etcd, "3.4.23", ""},
		{"etcd 3.4 with 1.31", "1.31.0", Etcd, "3.4.45", "etcd v3.4.45 is too old for kube-apiserver v1.31.0, which admits 3.5.11 or newer"},
		{"lowest etcd of 1.33", "1.33.4", Etcd, "3.5.11", ""},
		{"etcd below that of 1.34", "1.34.0", Etcd, "3.5.20", "3.5.21 or newer"},
		{"etcd below that of 1.37", "1.37.2", Etcd, "3.5.23", "3.5.24 or newer"},
		{"etcd of a server older than the table", "1.17.5", Etcd, "3.3.10", ""},
		{"unknown kubelet", "1.33.4", Kubelet, "fake", ""},
		{"unknown server", "v0.0.0-master", Kubelet, "1.20.0", ""},
		{"component without a rule", "1.33.4", "coredns", "1.11.1", ""},
	} {
		t.Run(test.name, func(t *testing.T) {
			violation, broken := testCatalog().Judge(Server{Version: ParseReported(test.server)}, test.component, ParseReported(test.version))
			if broken != (test.want != "") {
				t.Errorf("broken is %t", broken)
			}
			wantText(t, "message", []string{violation.Message}, test.want)
		})
	}
}

func TestCheckNamesEachComponentOutOfPolicy(t *testing.T) {
	set := mustSolve(t, "api=1.34; named:kcm=v0.34.1; sched=1.33; kubelet=1.35; offline; disk:sched=1.33.4; skew")
	var got []string
	for _, violation := range Check(testCatalog(), set) {
		got = append(got, violation.Component)
	}
	if fmt.Sprint(got) != "[kube-scheduler kubelet kubectl]" {
		t.Errorf("out of policy: %v", got)
	}
}
