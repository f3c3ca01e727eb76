package config_test

import (
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/kwokctl/kwokctl/pkg/internal/base/componentname"
	"github.com/kwokctl/kwokctl/pkg/internal/config"
)

func TestPrometheusProgram(t *testing.T) {
	const archive = "." + runtime.GOOS + "-" + runtime.GOARCH + ".tar.gz"
	for name, test := range map[string]struct {
		input
		want string
	}{
		"by default, none": {input{}, ""},
		"a port enables":   {input{flags: "--prometheus-port 9090"}, "https://github.com/prometheus/prometheus/releases/download/v3.12.0/prometheus-3.12.0" + archive + "#prometheus"},
		"disable wins":     {input{flags: "--prometheus-port 9090 --disable prometheus"}, ""},
		"a program":        {input{flags: "--enable prometheus --prometheus-binary /p --prometheus-binary-tar /a.tgz"}, "/p"},
		"an archive":       {input{flags: "--enable prometheus --prometheus-binary-tar /a.tgz"}, "/a.tgz#prometheus"},
		"a mirror's version": {
			input{files: withOptions("enable: [prometheus], prometheusVersion: v2.50.1, prometheusBinaryPrefix: 'https://m.test/{version}/?key'")},
			"https://m.test/v2.50.1/prometheus-2.50.1" + archive + "?key#prometheus",
		},
	} {
		t.Run(name, func(t *testing.T) {
			enterTempDir(t)
			loaded, err := test.load(t)
			if err != nil {
				t.Fatal(err)
			}
			got := ""
			for _, program := range config.OutsidePrograms(&loaded.Cluster) {
				got += program.Binary
			}
			if got != test.want {
				t.Errorf("got %q, want %q", got, test.want)
			}
		})
	}
}

func TestMetricsSettingsAreRefused(t *testing.T) {
	scraped := func(field string) input { return withComponents("{name: a, binary: ./a, " + field + "}") }
	for want, in := range map[string]input{
		"options.bindAddress: prometheus scrapes only loopback": {files: withOptions("bindAddress: 192.0.2.1, prometheusPort: 9090")},
		"want a release from 2.28.0 on":                         {files: withOptions("prometheusVersion: 2.27.0")},
		"metric: prometheus scrapes only loopback":              scraped("metric: {host: '100.64.0.1:80'}"),
		"metricsDiscovery: prometheus scrapes only loopback":    scraped("metricsDiscovery: {host: localhost}"),
		"want the scheme http or https":                         scraped("metric: {host: 'localhost:80', scheme: ftp}"),
		"want a path that begins with /":                        scraped("metric: {host: '[::1]:80', path: metrics}"),
		"give both certPath and keyPath":                        scraped("metric: {host: 'localhost:80', certPath: a}"),
		"metrics-server: it is part of kwok-controller":         {flags: "--enable metrics-server --disable kwok-controller"},
		"flag --simulate-metrics: it contradicts":               {flags: "--disable metrics-server --simulate-metrics"},
		"flag --extra-args: metrics-server takes no settings":   {flags: "--enable metrics-server --extra-args metrics-server=v=1"},
	} {
		t.Run(want, func(t *testing.T) {
			enterTempDir(t)
			if _, err := in.load(t); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("got %v", err)
			}
		})
	}
}

func TestMetricsServerMeansOurAPI(t *testing.T) {
	for flags, want := range map[string]struct{ enabled, simulated bool }{
		"":                        {false, true},
		"--enable metrics-server": {true, true},
		"--enable-metrics-server": {true, true},
		"--enable metrics-server --disable metrics-server": {false, false},
	} {
		enterTempDir(t)
		loaded, err := input{flags: flags}.load(t)
		if err != nil {
			t.Fatal(err)
		}
		if o := loaded.Cluster.Options; o.EnableMetricsServer != want.enabled || *o.SimulateMetrics != want.simulated || slices.Contains(o.Components, componentname.MetricsServer) {
			t.Errorf("%q: got %t, %t and %v", flags, o.EnableMetricsServer, *o.SimulateMetrics, o.Components)
		}
	}
}
