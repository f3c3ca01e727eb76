package plan

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/yaml"

	"github.com/kwokctl/kwokctl/pkg/internal/base/componentname"
)

func TestPrometheusScrapesLoopback(t *testing.T) {
	plan := planned(t, "--enable prometheus", `
options: {bindAddress: 0.0.0.0}
components:
- {name: mine, binary: /mine, metric: {host: 'localhost:81'}, metricsDiscovery: {host: '[::1]:82', scheme: https, path: /list}}`)
	var file struct {
		Jobs []scrapeJob `json:"scrape_configs"`
	}
	if err := yaml.Unmarshal(plan.Files[len(plan.Files)-1].Content, &file); err != nil {
		t.Fatal(err)
	}
	got := map[string]string{}
	for _, job := range file.Jobs {
		if len(job.Static) > 0 {
			got[job.Name] = job.Scheme + "://" + job.Static[0].Targets[0] + job.Path
		} else {
			got[job.Name] = job.Discovery[0].URL
		}
		keeps := regexp.MustCompile("^(?:" + job.Relabel[0].Regex + ")$")
		for target, want := range map[string]bool{"127.0.0.1:1": true, "[::1]:1": true, "100.64.0.1:10250": false, "127.0.0.1.example.test:1": false} {
			if keeps.MatchString(target) != want {
				t.Errorf("%s keeps %s: want %t", job.Name, target, want)
			}
		}
	}
	if diff := cmp.Diff(map[string]string{
		"etcd":                              "https://127.0.0.1:2379/metrics",
		"kube-apiserver":                    "https://127.0.0.1:6443/metrics",
		"kube-controller-manager":           "https://127.0.0.1:10257/metrics",
		"kube-scheduler":                    "https://127.0.0.1:10259/metrics",
		"kwok-controller":                   "https://127.0.0.1:10247/metrics",
		"kwok-controller-metrics-discovery": "https://127.0.0.1:10247/discovery/prometheus",
		"prometheus":                        "http://127.0.0.1:0/metrics",
		"mine":                              "http://localhost:81/metrics",
		"mine-metrics-discovery":            "https://[::1]:82/list",
	}, got); diff != "" {
		t.Error(diff)
	}
	if scheduler, _ := plan.Component(componentname.KubeScheduler); scheduler.ChildReason == "" {
		t.Error("an embedded scheduler has no listener to scrape")
	}
}

func TestPrometheusTakesEachFlagOnce(t *testing.T) {
	prometheus, _ := planned(t, "--enable prometheus --extra-args prometheus=web.listen-address=:9", "").Component(componentname.Prometheus)
	listens := slices.DeleteFunc(prometheus.Args, func(arg string) bool { return !strings.HasPrefix(arg, "--web.listen-address") })
	if !slices.Equal(listens, []string{"--web.listen-address=:9"}) || prometheus.Probe.URL != "http://127.0.0.1:9/-/ready" {
		t.Errorf("got %v and %s", listens, prometheus.Probe.URL)
	}
}

func TestProfilingFollowsTheKwokConfiguration(t *testing.T) {
	for options, want := range map[string]bool{"": true, "enableProfilingHandler: false": false, "enableDebuggingHandlers: false": false} {
		if got := planned(t, "", "options: {}\n---\nkind: KwokConfiguration\noptions: {"+options+"}").Scrapes.Profiling; got != want {
			t.Errorf("%q: got %t", options, got)
		}
	}
}
