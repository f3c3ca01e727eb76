package readiness

import (
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/kwokctl/kwokctl/pkg/apis/kwokctl/v1alpha1"
)

func TestFleets(t *testing.T) {
	const (
		draining = "observedGeneration: 2, drainingReplicas: 1"
		deleted  = "1 pod: node is being deleted with its fleet"
	)
	for _, test := range []struct {
		name, metadata, status, namespace string
		hidden                            bool
		want                              string
	}{
		{name: "at rest", metadata: "uid: pool", status: "observedGeneration: 2, conditions: [{type: Ready, reason: NodesNotReady}]"},
		{name: "just scaled", metadata: "uid: pool", status: "observedGeneration: 1", want: "1 NodeFleet: " + unseen},
		{name: "draining", metadata: "uid: pool", status: draining, want: "1 NodeFleet: draining nodes"},
		{name: "rolling", metadata: "uid: pool", status: "observedGeneration: 2, conditions: [{type: Ready, reason: RollingUpdate}]", want: "1 NodeFleet: replacing its nodes"},
		{name: "under the scope's pods", metadata: "uid: pool", status: draining, namespace: "ns", want: "1 NodeFleet: draining nodes"},
		{name: "elsewhere, with the pods' own fleet gone", metadata: "uid: other", status: draining, namespace: "ns", want: deleted},
		{name: "being deleted", metadata: "uid: pool, deletionTimestamp: '2026-01-01T00:00:00Z'", want: deleted},
		{name: "orphaning", metadata: "uid: pool, deletionTimestamp: '2026-01-01T00:00:00Z', finalizers: [orphan]"},
		{name: "hidden", hidden: true},
	} {
		t.Run(test.name, func(t *testing.T) {
			objects := decode(t, deployment("", rolledOut), trim)
			objects.Nodes[0].OwnerReferences = []metav1.OwnerReference{{APIVersion: v1alpha1.APIVersion, Kind: v1alpha1.NodeFleetKind, UID: "pool", Controller: new(true)}}
			objects.fleetsServed, objects.Scope.Namespace = true, test.namespace
			fleet := &unstructured.Unstructured{}
			if err := yaml.Unmarshal([]byte("{kind: NodeFleet, metadata: {name: pool, generation: 2, "+test.metadata+"}, status: {"+test.status+"}}"), fleet); err != nil {
				t.Fatal(err)
			}
			if test.hidden {
				objects.Hidden = []string{resourceFleets}
			} else {
				objects.Fleets = append(objects.Fleets, fleet)
			}
			var causes []string
			verdict := Judge(objects)
			for _, cause := range verdict.Causes {
				causes = append(causes, cause.String())
			}
			if got := strings.Join(causes, "; "); got != test.want || (verdict.State == Ready) != (got == "") {
				t.Errorf("got %s with %q, want %q", verdict.State, got, test.want)
			}
		})
	}
}
