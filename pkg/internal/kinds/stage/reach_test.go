package stage

import (
	"strings"
	"testing"
)

func TestGaps(t *testing.T) {
	const (
		forNode  = "resourceRef: {kind: Node}\n"
		deleting = "selector: {matchExpressions: [{key: .metadata.deletionTimestamp, operator: Exists}]}\n"
		deletes  = deleting + "next: {delete: true}"
		starts   = "selector: {}\nnext: {statusTemplate: 'phase: Running'}"
		ready    = `next: {statusTemplate: 'conditions: [{type: Ready, status: "True"}]'}`
	)
	for name, tc := range map[string]struct {
		specs []string
		want  string
	}{
		"no stages":    {nil, ""},
		"another kind": {[]string{forWidget + "selector: {}"}, ""},
		"a whole set":  {[]string{starts, deletes, forNode + "selector: {}\n" + ready}, ""},
		"only a start": {[]string{starts}, "delete a pod"},
		"only by label": {
			[]string{"selector: {matchLabels: {a: b}}\nnext: {statusTemplate: 'phase: Failed', delete: true}", forNode + "selector: {matchLabels: {a: b}}\n" + ready},
			"start a pod, delete a pod, make a node Ready",
		},
		"a start in two stages": {[]string{
			"selector: {}\nnext: {statusTemplate: 'podIP: {{ PodIP }}'}",
			expressions("{key: .status.podIP, operator: Exists}") + "\nnext: {statusTemplate: 'phase: Running'}",
			deletes,
		}, ""},
		"states without end": {[]string{"selector: {}\nnext: {statusTemplate: 'message: x{{ .status.message }}'}", deletes}, "start a pod"},
		"a failing template": {[]string{forNode + "selector: {}\nnext: {statusTemplate: '{{ fail \"no\" }}'}"}, "make a node Ready"},
	} {
		t.Run(name, func(t *testing.T) {
			var stages []*Stage
			for _, spec := range tc.specs {
				stages = append(stages, mustCompile(t, spec))
			}
			if got := strings.Join(Gaps(stages), ", "); got != tc.want {
				t.Errorf("got %q, want %q", got, tc.want)
			}
		})
	}
}
