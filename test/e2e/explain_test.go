//go:build e2e

package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	extenderv1 "k8s.io/kube-scheduler/extender/v1"
)

type explanation struct {
	Node, Message, RefusalsSource string
	ExaminedNodes, FeasibleNodes  int
	Refusals                      []struct {
		Plugin string
		Nodes  []string
	}
	Scores []struct {
		Node    string
		Total   int
		Plugins map[string]int
	}
}

func (x explanation) refused() map[string][]string {
	nodes := map[string][]string{}
	for _, refusal := range x.Refusals {
		nodes[refusal.Plugin] = refusal.Nodes
	}
	return nodes
}

// newExtender refuses the node vetoed, and gives the node liked one point.
func newExtender(t *testing.T) string {
	server := httptest.NewServer(http.HandlerFunc(func(response http.ResponseWriter, request *http.Request) {
		var args extenderv1.ExtenderArgs
		if err := json.NewDecoder(request.Body).Decode(&args); err != nil {
			t.Error(err)
			return
		}
		if request.URL.Path == "/prioritize" {
			_ = json.NewEncoder(response).Encode(extenderv1.HostPriorityList{{Host: "liked", Score: 1}})
			return
		}
		passed := slices.DeleteFunc(*args.NodeNames, func(name string) bool { return name == "vetoed" })
		_ = json.NewEncoder(response).Encode(extenderv1.ExtenderFilterResult{NodeNames: &passed, FailedNodes: extenderv1.FailedNodesMap{"vetoed": "no"}})
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func TestExplainPodWithEachScheduler(t *testing.T) {
	t.Parallel()
	releases := "--binary-dir=" + os.Getenv(releasesVariable)
	for name, flags := range map[string][]string{
		"embedded":     nil,
		"linked child": {"--extra-args=kube-scheduler=vmodule=fit=2"},
		"1.25":         {releases, "--kube-version=1.25.3"},
		"1.34":         {releases, "--kube-version=1.34.3"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if slices.Contains(flags, releases) {
				if have, err := condition("releases"); err != nil {
					t.Fatal(err)
				} else if !have {
					t.Skip("real releases are needed: export " + releasesVariable + "=$(.ci/kubernetes-releases)")
				}
			}
			extender, settings := newExtender(t), filepath.Join(t.TempDir(), "scheduler.yaml")
			if err := os.WriteFile(settings, fmt.Appendf(nil, `{apiVersion: kubescheduler.config.k8s.io/v1, kind: KubeSchedulerConfiguration,
  extenders: [{urlPrefix: %q, filterVerb: filter, prioritizeVerb: prioritize, weight: 1, nodeCacheCapable: true}]}`, extender), 0o600); err != nil {
				t.Fatal(err)
			}
			objects, err := filepath.Abs("testdata/explain/objects.yaml")
			if err != nil {
				t.Fatal(err)
			}
			// With no controller manager, new nodes have no taint.
			c := newCluster(t, slices.Concat(flags, []string{"--explain-scheduling", "--kube-scheduler-config", settings, "--apply", objects, "--disable=kube-controller-manager"})...)
			explain := func(pod string, done func(explanation) bool) (got explanation) {
				var output string
				if !poll(func() bool {
					got = explanation{}
					output, err = c.run("explain", "pod", pod, "-o", "json")
					return err == nil && json.Unmarshal([]byte(output), &got) == nil && done(got)
				}) {
					t.Fatalf("explain pod %s: %v\n%s", pod, err, output)
				}
				return got
			}

			source, vetoer, extenderPoints := "recomputed", "(unknown)", 9
			if name == "embedded" {
				source, vetoer, extenderPoints = "recorded", extender, 0
			}
			huge := explain("huge", func(got explanation) bool { return strings.HasPrefix(got.Message, "0/5 nodes") })
			refused := map[string][]string{"NodeUnschedulable": {"cordoned"}, "NodeResourcesFit": {"liked", "plain", "small", "vetoed"}}
			if diff := cmp.Diff(refused, huge.refused()); diff != "" || huge.RefusalsSource != source {
				t.Errorf("got %+v\n%s", huge, diff)
			}

			// Only now is an old scheduler sure to know every node.
			c.kwokctl("kubectl", "create", "-f", filepath.Join(filepath.Dir(objects), "fits.yaml"))
			refused = map[string][]string{"NodeUnschedulable": {"cordoned"}, "NodeResourcesFit": {"small"}, vetoer: {"vetoed"}}
			fits := explain("fits", func(got explanation) bool { return got.Node != "" })
			if fits.Node != "liked" || fits.RefusalsSource != source || fits.FeasibleNodes != 2 || len(fits.Scores) != 2 {
				t.Fatalf("got %+v", fits)
			}
			if diff := cmp.Diff(refused, fits.refused()); diff != "" {
				t.Error(diff)
			}
			// A log has the extender's one point before it is scaled to ten.
			best, sum := fits.Scores[0], extenderPoints
			for _, points := range best.Plugins {
				sum += points
			}
			if best.Node != "liked" || best.Plugins["NodeAffinity"] != 200 || fits.Scores[1].Plugins["NodeAffinity"] != 0 || best.Total != sum {
				t.Errorf("got scores %+v", fits.Scores)
			}

			if log, err := c.run("logs", "kube-scheduler"); err != nil || strings.Contains(log, "scored node") {
				t.Errorf("want a log without scores, got %v\n%s", err, log)
			}
		})
	}
}
