package kubelet

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	kwok "github.com/kwokctl/kwokctl/pkg/apis/kwok/v1alpha1"
	"github.com/kwokctl/kwokctl/pkg/internal/kinds/kwokkind"
)

func TestFind(t *testing.T) {
	file := func(name string, containers ...string) kwok.LogsEntry {
		return kwok.LogsEntry{LogsFile: name, Containers: containers}
	}
	own := func(namespace, name string, entries ...kwok.LogsEntry) kwokkind.Object {
		object := &kwok.Logs{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}}
		object.Spec.Logs = entries
		return object
	}
	shared := func(selector *kwok.PodSelector, entries ...kwok.LogsEntry) kwokkind.Object {
		object := &kwok.ClusterLogs{}
		object.Spec.Selector, object.Spec.Logs = selector, entries
		return object
	}
	choosing := func(namespace, name string) *kwok.PodSelector {
		return &kwok.PodSelector{MatchNamespaces: strings.Fields(namespace), MatchNames: strings.Fields(name)}
	}
	type objects = []kwokkind.Object
	none := errNotCovered.Error()
	for name, test := range map[string]struct {
		objects objects
		want    string
	}{
		"nothing":              {nil, none},
		"own before shared":    {objects{shared(nil, file("a")), own("shop", "web", file("b"))}, "b"},
		"own is final":         {objects{shared(nil, file("a")), own("shop", "web", file("b", "side"))}, "Logs shop/web has no entry for container app; add one"},
		"other pods' own":      {objects{own("bank", "web", file("a")), own("shop", "db", file("b"))}, none},
		"named before unnamed": {objects{shared(nil, file("a"), file("b", "side", "app"), file("c", "app"))}, "b"},
		"first that fits":      {objects{shared(nil, file("a", "side")), shared(choosing("", ""), file("b")), shared(nil, file("c", "app"))}, "b"},
		"both lists hold":      {objects{shared(choosing("bank shop", "web"), file("a"))}, "a"},
		"only one list holds":  {objects{shared(choosing("shop", "db"), file("a")), shared(choosing("bank", "web"), file("b"))}, none},
		"a name is no pattern": {objects{shared(choosing("", "w*"), file("a"))}, none},
	} {
		t.Run(name, func(t *testing.T) {
			// The reader has no client, so a kind that is not enabled cannot have come from the API.
			cluster := &Cluster{Kwok: kwokkind.Reader{Set: kwokkind.Set{Files: test.objects}}}
			found, err := logsKinds().find(t.Context(), cluster, &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "web"}}, "app")
			got := found.entry.LogsFile
			if err != nil {
				got = err.Error()
			}
			if got != test.want {
				t.Errorf("got %q, want %q", got, test.want)
			}
		})
	}
}
