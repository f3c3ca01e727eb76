package skew

import (
	"strings"
	"testing"
)

func TestParseReported(t *testing.T) {
	for text, want := range map[string]string{
		"v1.33.4": "1.33.4", " 1.33.4\r\n": "1.33.4", "v1.33.4-eks-1a2b3c": "1.33.4", "v1.33.4+k3s1": "1.33.4",
		"v1.33.4-gke.0100": "1.33.4", "v1.33.4-rc1+k3s1": "1.33.4", "v1.20.4-80+89e0897": "1.20.4", "1.33+": "1.33.0",
		"v1.38.0-rc.1": "1.38.0-rc.1", "v1.38.0-alpha.2.41+0a1b2c": "1.38.0-alpha.2", "3.6.10-0": "3.6.10", "v1.17.5": "1.17.5",
		"fake": "", "": "", "kwok-v0.8.0": "", "v0.0.0-master+$Format:%H$": "", "v0.0.0-master": "", "v0.35.1": "", "v0.0.20260101": "", "1": "",
	} {
		got := ""
		if version := ParseReported(text); version != nil {
			got = version.String()
		}
		if got != want {
			t.Errorf("ParseReported(%q) = %q, want %q", text, got, want)
		}
	}
}

func TestConstraintsResolve(t *testing.T) {
	for text, want := range map[string]string{
		"": "1.37.2", "latest": "1.37.2", "Latest": "1.37.2", "newest": "1.37.2", "oldest": "1.25.16",
		"v1.33.4": "1.33.4", "=1.33.4": "1.33.4", "v1.33.4-eks-1a2b3c": "1.33.4", "v1.33.4+k3s1": "1.33.4", "v1.33.4-gke.100": "1.33.4",
		"1.33": "1.33.13", "v1.33": "1.33.13", "1.33.x": "1.33.13", "1.30": "1.30.14", "1.40": "1.40.0", "v1.38.0-rc.0": "1.38.0-rc.0",
		">=1.31 <1.34": "1.33.13", ">=1.31.0-0, <1.33.5": "1.33.4", "1.28 || 1.30": "1.30.14", "1.26 - 1.28": "1.28.15", ">=1.3": "1.37.2",
	} {
		constraint, err := ParseConstraint(text)
		if err != nil {
			t.Errorf("%q: %v", text, err)
			continue
		}
		if constraint.String() != text || constraint.IsZero() != (text == "") {
			t.Errorf("%q is written %q, and IsZero is %t", text, constraint, constraint.IsZero())
		}
		if got, err := testCatalog().Resolve(constraint); err != nil || got.String() != want {
			t.Errorf("%q resolves to %v, %v; want %s", text, got, err, want)
		}
	}
}

func TestParseConstraintErrors(t *testing.T) {
	for _, test := range []struct{ component, text, want string }{
		{"", "1.3", "the oldest supported kube-apiserver is 1.25; if you meant 1.30, put it in quotes"},
		{"", "v1.24.17", "the oldest supported kube-apiserver is 1.25"},
		{"", "<1.25", "the oldest is 1.25"},
		{"", ">1.33 <1.31", "matches no supported version"},
		{"", "3.3.27", "the oldest supported etcd is 3.4"},
		{"", "3.5", ""},
		{"", ">=3.5 <3.7", ""},
		{"", "2.0", "those are 1.x, from 1.25 on"},
		{"", "1.35,1.36", `a comma means "and"`},
		{"", "33", "matches no supported version"},
		{"", "stable", "is not a version"},
		{"", "1.33.4.5", "is not a version"},
		{"", "1.31-1.33", "is not a version"},
		{"", "1.99999999999999999999999", "is not a version"},
		{"", strings.Repeat("1.33 || ", 1000), "at most 256 characters"},
		{Kubelet, "1.23", ""},
		{Kubectl, "1.24", ""},
		{KubeScheduler, "1.24", "the oldest supported kube-scheduler is 1.25"},
		{Etcd, "1.33", "those are 3.x"},
		{"scheduler", "1.33", `unknown component "scheduler": use one of etcd, kube-apiserver`},
	} {
		t.Run(test.component+" "+test.text[:min(len(test.text), 20)], func(t *testing.T) {
			_, err := ParseConstraint(test.text)
			if test.component != "" {
				_, err = ParseConstraintFor(test.component, test.text)
			}
			if test.want != "" {
				wantError(t, err, test.want)
			} else if err != nil {
				t.Fatal(err)
			}
		})
	}
}
