package stageset

import (
	"encoding/json"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/kwokctl/kwokctl/internal/testutil"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	"sigs.k8s.io/yaml"

	"github.com/kwokctl/kwokctl/pkg/internal/kinds/stage"
)

// addresses fakes the simulator's IP pools. The zero value has no addresses, like a controller without --node-ip.
type addresses struct {
	nodeIPs, podIPs []string
	name            string
	port            int
}

func dualStack() addresses {
	return addresses{nodeIPs: []string{"100.64.0.1", "fd01::1"}, podIPs: []string{"10.0.0.1", "fd00::1"}, name: "host", port: 10250}
}

func (a addresses) NodeIP() string                  { return slices.Concat(a.nodeIPs, []string{""})[0] }
func (a addresses) NodeName() string                { return a.name }
func (a addresses) NodePort() int                   { return a.port }
func (a addresses) NodeIPs(string) []string         { return a.nodeIPs }
func (a addresses) PodIPs(string) ([]string, error) { return a.podIPs, nil }

// player takes a pod or a node through stages, with the API server's own merge.
type player struct {
	*testing.T
	stages    []*stage.Stage
	addresses addresses
}

func newPlayer(t *testing.T, sets ...string) *player {
	p := &player{T: t, addresses: dualStack()}
	for _, source := range shown(t, sets...) {
		// Without Host, as a stage from the API is compiled.
		compiled, err := stage.Compile(&source, stage.Options{})
		testutil.NoError(t, err)
		p.stages = append(p.stages, compiled)
	}
	return p
}

// choose makes every draw at the given point of [0, 1).
func (p *player) choose(subject runtime.Object, now time.Time, point float64) (stage.Choice, *stage.Object) {
	p.Helper()
	object, err := stage.NewObject(subject)
	testutil.NoError(p.T, err)
	ofOtherKind := func(s *stage.Stage) bool { return s.Kind.Kind != reflect.TypeOf(subject).Elem().Name() }
	choice, err := stage.Choose(slices.DeleteFunc(slices.Clone(p.stages), ofOtherKind), object, now, func() float64 { return point })
	testutil.NoError(p.T, err)
	return choice, object
}

// try runs the next stage, which must be the wanted one, on the subject itself.
func (p *player) try(subject runtime.Object, want string) ([]stage.Action, error) {
	p.Helper()
	choice, object := p.choose(subject, time.Now(), 0.5)
	if choice.Stage == nil || choice.Stage.Name != want {
		p.Fatalf("got stage %+v, want %s", choice.Stage, want)
	}
	actions, err := choice.Stage.Actions(object, p.addresses)
	for _, action := range actions {
		if action.Verb == stage.Patch {
			data, err := json.Marshal(subject)
			testutil.NoError(p.T, err)
			data, err = strategicpatch.StrategicMergePatch(data, action.Data, subject)
			testutil.NoError(p.T, err)
			reflect.ValueOf(subject).Elem().SetZero()
			testutil.NoError(p.T, yaml.UnmarshalStrict(data, subject))
		}
	}
	return actions, err
}

func (p *player) play(subject runtime.Object, want string) []stage.Action {
	p.Helper()
	actions, err := p.try(subject, want)
	testutil.NoError(p.T, err)
	return actions
}

func (p *player) rests(subject runtime.Object) {
	p.Helper()
	if choice, _ := p.choose(subject, time.Now(), 0.5); choice.Stage != nil {
		p.Fatalf("stage %s matches, want none", choice.Stage.Name)
	}
}

func parse[T any](t *testing.T, text string) *T {
	t.Helper()
	value := new(T)
	testutil.NoError(t, yaml.UnmarshalStrict([]byte(text), value))
	return value
}
