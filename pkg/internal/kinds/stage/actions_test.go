package stage

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	jsonpatch "gopkg.in/evanphx/json-patch.v4"
)

type fixedAddresses struct{}

func (fixedAddresses) NodeIP() string                       { return "kubelet-ip" }
func (fixedAddresses) NodeName() string                     { return "kubelet" }
func (fixedAddresses) NodePort() int                        { return 10 }
func (fixedAddresses) NodeIPs(node string) []string         { return []string{node + "-4", node + "-6"} }
func (fixedAddresses) PodIPs(node string) ([]string, error) { return []string{"pod-on-" + node}, nil }

func describe(actions []Action) []string {
	var lines []string
	for _, a := range actions {
		patchType := strings.NewReplacer("application/", "", "-patch+json", "", "-patch+yaml", "").Replace(string(a.PatchType))
		lines = append(lines, strings.Join(strings.Fields(fmt.Sprintf("%s %s %s %s %s %s", a.Verb, a.Event.Reason, patchType, a.Subresource, a.User, a.Data)), " "))
	}
	return lines
}

func TestActions(t *testing.T) {
	const configMap = `{"apiVersion":"v1","kind":"ConfigMap","metadata":{"name":"w"}}`
	for _, test := range []struct {
		name, spec string
		want       []string
		wantErr    string
	}{
		{name: "empty next", spec: "next: {}"},
		{
			name: "next, in order",
			spec: "next: {delete: true, statusTemplate: 'phase: Failed', statusPatchAs: {username: ann}, finalizers: {empty: true}, event: {type: Normal, reason: Go}}",
			want: []string{
				"event Go",
				`patch json [{"op":"test","path":"/metadata/finalizers","value":["a","b"]},{"op":"add","path":"/metadata/finalizers","value":[]}]`,
				`patch strategic-merge status ann {"status":{"phase":"Failed"}}`,
				"delete",
			},
		},
		{name: "patches hide statusTemplate", spec: forWidget + "next: {statusTemplate: 'a: 1', patches: [{template: 'b: 2'}]}", want: []string{`patch merge {"b":2}`}},
		{name: "no subresource", spec: forWidget + "next: {statusTemplate: 'a: 1', statusSubresource: ''}", want: []string{`patch merge {"status":{"a":1}}`}},
		{
			name: "steps hide next, and only events follow a delete",
			spec: "next: {event: {type: Normal}}\nsteps: [{delete: true, patch: {template: 'a: 1'}}, {delete: true, event: {type: Warning, reason: Gone}}]",
			want: []string{"delete", "event Gone"},
		},
		{name: "finalizers as wanted", spec: "next: {finalizers: {add: [{value: a}], remove: [{value: c}]}}"},
		{
			name: "a root prefixes path alone",
			spec: "steps: [{patch: {type: json, root: spec, template: '[{op: move, from: /a, path: /b}]'}}]",
			want: []string{`patch json [{"from":"/a","op":"move","path":"/spec/b"}]`},
		},
		{name: "no output leaves the root", spec: "next: {statusTemplate: '{{ if .nope }}a: 1{{ end }}'}"},
		{
			name: "apply",
			spec: forWidget + "steps: [{apply: {template: '{apiVersion: v1, kind: ConfigMap, metadata: {name: {{ .metadata.name }} }}', impersonation: {username: ann}}}]",
			want: []string{"apply apply ann " + configMap},
		},
		{
			name: "a pod's addresses",
			spec: `steps: [{patch: {template: 'a: {{ list NodeIP PodIP (NodeIPWith "m") (PodIPWith "m" false "" "" "") (PodIPsWith "m" true "" "" "") | toJson }}'}}]`,
			want: []string{`patch strategic-merge {"a":["kubelet-ip","pod-on-n1","m-4","pod-on-m",["m-4","m-6"]]}`},
		},
		{
			name: "a node's addresses",
			spec: "resourceRef: {kind: Node}\nsteps: [{patch: {type: merge, template: 'a: {{ NodeIP }},{{ NodeName }},{{ NodePort }}'}}]",
			want: []string{`patch merge {"a":"kubelet-ip,kubelet,10"}`},
		},
		{name: "half an object", spec: "steps: [{apply: {template: 'kind: Pod'}}]", wantErr: "spec.steps[0].apply.template: its output is not a whole object"},
		{name: "a list as a merge", spec: "steps: [{patch: {template: '[a]'}}]", wantErr: "set type: json"},
		{name: "a map as operations", spec: "steps: [{patch: {type: json, template: 'a: b'}}]", wantErr: "not a JSON patch"},
		{name: "a failed template", spec: "next: {statusTemplate: '{{ fail `no` }}'}", wantErr: "spec.next.statusTemplate: template:1:3"},
	} {
		t.Run(test.name, func(t *testing.T) {
			s := mustCompile(t, test.spec)
			actions, err := s.Actions(objectFor(t, s), fixedAddresses{})
			if (err != nil) != (test.wantErr != "") || err != nil && !strings.Contains(err.Error(), test.wantErr) {
				t.Fatalf("got %v; want the error %q", err, test.wantErr)
			}
			if diff := cmp.Diff(test.want, describe(actions)); diff != "" {
				t.Errorf("actions (-want +got):\n%s", diff)
			}
		})
	}
}

func TestFinalizerPatchesFollowEachOther(t *testing.T) {
	s := mustCompile(t, forWidget+`steps:
- finalizers: {add: [{value: a}, {value: b}]}
- finalizers: {remove: [{value: a}], add: [{value: c}]}`)
	actions, err := s.Actions(objectFor(t, s), nil)
	if err != nil {
		t.Fatal(err)
	}
	apply := func(document []byte) ([]byte, error) {
		for _, action := range actions {
			patch, err := jsonpatch.DecodePatch(action.Data)
			if err != nil {
				t.Fatal(err)
			}
			if document, err = patch.Apply(document); err != nil {
				return nil, err
			}
		}
		return document, nil
	}
	if got, err := apply([]byte(`{"metadata":{}}`)); err != nil || string(got) != `{"metadata":{"finalizers":["b","c"]}}` {
		t.Errorf("got %s, %v; want b and c", got, err)
	}
	if got, err := apply([]byte(`{"metadata":{"finalizers":["new"]}}`)); err == nil {
		t.Errorf("got %s; want a finalizer that came meanwhile to be kept", got)
	}
}

func TestChanges(t *testing.T) {
	for spec, want := range map[string]bool{
		"next: {statusTemplate: 'phase: Running'}":                                                                 true,
		"next: {statusTemplate: '{phase: Pending, reason: \"\", podIPs: null}'}":                                   false,
		"next: {statusTemplate: 'conditions: [{type: Ready, status: \"False\"}]'}":                                 false,
		"next: {statusTemplate: 'conditions: [{type: Ready, status: \"True\"}]'}":                                  true,
		"next: {statusTemplate: 'phase: null'}":                                                                    true,
		"next: {statusTemplate: 'phase: 3'}":                                                                       true,
		forWidget + "next: {patches: [{template: 'spec: {size: 2, parts: [a]}'}]}":                                 false,
		forWidget + "next: {patches: [{template: 'spec: {size: 3}'}]}":                                             true,
		forWidget + "next: {patches: [{template: 'spec: {size: 2}', subresource: scale}]}":                         true,
		forWidget + "next: {patches: [{type: json, template: '[{op: add, path: /spec/size, value: 2}]'}]}":         false,
		forWidget + "next: {patches: [{type: json, template: '[{op: add, path: /spec/parts/-, value: a}]'}]}":      true,
		forWidget + "next: {patches: [{type: json, template: '[{op: add, path: /spec/no/such/path, value: 2}]'}]}": true,
	} {
		s := mustCompile(t, spec)
		object := objectFor(t, s)
		actions, err := s.Actions(object, nil)
		if err != nil {
			t.Fatal(err)
		}
		if got := actions[0].Changes(object); got != want {
			t.Errorf("%s: got %v; want %v", spec, got, want)
		}
	}
}

func BenchmarkStartAPod(b *testing.B) {
	s := mustCompile(b, expressions("{key: .metadata.deletionTimestamp, operator: DoesNotExist}, {key: .status.phase, operator: In, values: [Pending]}")+`
next:
  statusTemplate: |
    phase: Running
    podIP: {{ PodIP }}
    conditions:
    {{ range list "Initialized" "ContainersReady" "Ready" }}
    - {type: {{ . }}, status: "True", lastTransitionTime: {{ Now | Quote }} }
    {{ end }}
    containerStatuses:
    {{ range .spec.containers }}
    - {name: {{ Quote .name }}, image: {{ Quote .image }}, ready: true, state: {running: {startedAt: {{ Now | Quote }} }}}
    {{ end }}`)
	source := objectFor(b, s).typed
	for b.Loop() {
		object, err := NewObject(source)
		if err != nil {
			b.Fatal(err)
		}
		choice, err := Choose([]*Stage{s}, object, time.Now(), rand.Float64)
		if err != nil {
			b.Fatal(err)
		}
		if actions, err := choice.Stage.Actions(object, fixedAddresses{}); err != nil || !actions[0].Changes(object) {
			b.Fatal(actions, err)
		}
	}
}
