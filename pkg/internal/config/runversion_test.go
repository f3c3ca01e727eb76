package config_test

import (
	"strings"
	"testing"

	"github.com/kwokctl/kwokctl/pkg/internal/base/version"
	"github.com/kwokctl/kwokctl/pkg/internal/config"
	"github.com/kwokctl/kwokctl/pkg/internal/config/load"
)

func TestVersionOfAnEnclosingRun(t *testing.T) {
	for name, test := range map[string]struct{ exported, variable, defaultFile, file, want string }{
		"is the default":                 {exported: "v1.36", want: "v1.36"},
		"wins over the default file":     {exported: "v1.36", defaultFile: "kubeVersion: '1.34'", want: "v1.36"},
		"loses to a file":                {exported: "v1.36", file: "kubeVersion: '1.35'", want: "1.35"},
		"loses to a constraint":          {exported: "v1.36", file: "componentVersions: [kube-apiserver=1.35]"},
		"loses to a program":             {exported: "v1.36", file: "kubeApiserverBinary: ./kube-apiserver"},
		"is no constraint if linked":     {exported: version.Kubernetes},
		"does not hide the user's":       {exported: "v1.36", variable: "1.34", file: "kubeVersion: '1.35'", want: "1.34"},
		"outside a run changes no order": {variable: "1.34", file: "kubeVersion: '1.35'", want: "1.34"},
	} {
		t.Run(name, func(t *testing.T) {
			enterTempDir(t)
			write(t, "kwok.yaml", withOptions(test.defaultFile)[0])
			env := map[string]string{config.RunVersionVariable: test.exported, config.VersionVariable: test.exported}
			if test.variable != "" {
				env[config.VersionVariable] = test.variable
			}
			sources := config.Sources{DefaultFile: "kwok.yaml", Paths: []string{"-"}, Stdin: strings.NewReader(withOptions(test.file)[0])}
			sources.Getenv, sources.RunVersion = config.SplitRunVersion(func(name string) string { return env[name] })
			loaded, err := load.Cluster(sources, nil)
			if err != nil {
				t.Fatal(err)
			}
			if got := loaded.Cluster.Options.KubeVersion; got != test.want {
				t.Errorf("got %q, want %q", got, test.want)
			}
		})
	}
}
