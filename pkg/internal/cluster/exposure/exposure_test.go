package exposure

import (
	"strings"
	"testing"

	"github.com/spf13/pflag"

	"github.com/kwokctl/kwokctl/internal/testutil"
	"github.com/kwokctl/kwokctl/pkg/internal/config"
	"github.com/kwokctl/kwokctl/pkg/internal/config/load"
)

func TestConfigWarnings(t *testing.T) {
	for line, want := range map[string]string{
		"": "",
		"--extra-args kube-scheduler=bind-address=127.0.0.1":              "",
		"--extra-args etcd=listen-client-urls=https://localhost:2379":     "",
		"--kube-apiserver-bind-address 0.0.0.0":                           "the API server listens on 0.0.0.0",
		"--extra-args kube-apiserver=bind-address=0.0.0.0":                "the API server listens on 0.0.0.0",
		"--extra-args kube-scheduler=bind-address=::":                     "kube-scheduler listens on ::",
		"--extra-args etcd=listen-peer-urls=https://0.0.0.0:2380":         "etcd listens on 0.0.0.0",
		"--extra-args etcd=listen-client-urls=http://127.0.0.1:2379":      "gives every user of this machine every object",
		"--extra-args etcd=listen-metrics-urls=http://0.0.0.0:2381":       "gives whoever reaches this machine etcd's metrics",
		"--kube-apiserver-insecure-port 8080":                             "port 8080 is unauthenticated",
		"--extra-args kube-apiserver=authorization-mode=AlwaysAllow":      "authorization is off",
		"--extra-args kube-scheduler=authorization-always-allow-paths=/*": "serves /* without credentials",
		"--kube-authorization=false":                                      "authorization is off",
		"--runtime podman --network shared":                               "containers of network shared",
		"--forward-allow example.test":                                    "call example.test",
	} {
		set := pflag.NewFlagSet("", pflag.ContinueOnError)
		flags := config.AddFlags(set)
		testutil.NoError(t, set.Parse(strings.Fields(line)))
		loaded := testutil.Must(load.Cluster(config.Sources{}, flags))(t)
		if got := configWarnings(&loaded.Cluster); len(got) != min(len(want), 1) || !strings.Contains(strings.Join(got, ""), want) {
			t.Errorf("%s gives %q, want %q", line, got, want)
		}
		loaded.Cluster.Options.RunImages = []string{"*"}
		isOpen := want != "" && len(loaded.Cluster.Options.ForwardAllow) == 0
		if got := strings.Join(configWarnings(&loaded.Cluster), "\n"); strings.Contains(got, "whoever may create a pod") != isOpen {
			t.Errorf("%s with --run-image gives %q", line, got)
		}
	}
}
