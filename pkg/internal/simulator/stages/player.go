package stages

import (
	"context"
	"errors"
	"log/slog"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"k8s.io/client-go/tools/cache"

	"github.com/kwokctl/kwokctl/pkg/internal/kinds/stage"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/controller/disregard"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/controller/workloop"
)

// The reasons of the warning events about an object's stages.
const (
	ReasonNoStage = "NoStage"
	ReasonFailed  = "StageFailed"
)

// ErrNoStage explains an object that is stuck because none of its kind's stages matches it.
var ErrNoStage = errors.New("no Stage matches it, and the Stages of its kind replace the built-in behaviour; add one, or create the cluster with --stages overlay")

// Object is a *corev1.Pod, a *corev1.Node or an *unstructured.Unstructured.
type Object interface {
	metav1.Object
	runtime.Object
}

// Result is the result of one call of Play.
type Result struct {
	// Handled is false if the object is left to the built-in behaviour.
	Handled bool
	// Matched is true if the object is in a stage.
	Matched bool
	// Outdated is true if a stage has changed the object, so that a watch event will follow.
	Outdated bool
	// RequeueAfter, if positive, is when the next call is due.
	RequeueAfter time.Duration
}

// Player plays the stages of one kind. It has no queue: the controller of the
// kind calls it, so stages and the built-in behaviour never write at once.
type Player struct {
	kind      schema.GroupVersionKind
	overlay   bool
	disregard disregard.Selectors
	sender    *sender
	listed    cache.DoneChecker
	logger    *slog.Logger
	// set is nil while the kind has no stage.
	set         atomic.Pointer[[]*stage.Stage]
	subscribers []func()
	problems    atomic.Int64
	runs        sync.Map // From workloop.Key to *run.
}

// run tracks one version of an object through the stage that it matched.
type run struct {
	uid   types.UID
	set   *[]*stage.Stage
	stage *stage.Stage
	due   time.Time
	// object is the version that was matched, and written the latest that the actions have made, or nil.
	object, written Object
	// actions are those still to be sent. They are nil until they are rendered.
	actions []stage.Action
	done    bool
	// stalled is true once an event has reported that the stage must wait.
	stalled bool
}

// Active reports whether the kind has any stage.
func (p *Player) Active() bool { return p.set.Load() != nil }

// Listed is done once the Player has all stages that existed at the start.
func (p *Player) Listed() cache.DoneChecker { return p.listed }

// Subscribe has changed called after each change of the kind's stages.
// Subscribe before the Controller runs. changed must not block.
func (p *Player) Subscribe(changed func()) { p.subscribers = append(p.subscribers, changed) }

// Forget cancels what is pending for an object.
func (p *Player) Forget(key workloop.Key) { p.runs.Delete(key) }

// Handles reports whether the built-in behaviour must skip a typed object, because
// stages handle it or it is disregarded. It is for controllers that do not call Play.
func (p *Player) Handles(source Object) bool {
	if p.disregard.Match(source) {
		return true
	}
	set := p.set.Load()
	if set == nil || !p.overlay {
		return set != nil
	}
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(source)
	if err != nil {
		return false
	}
	untyped := &unstructured.Unstructured{Object: content}
	untyped.SetGroupVersionKind(p.kind)
	object, err := stage.NewObject(untyped)
	return err == nil && len(matching(*set, object)) > 0
}

// Play matches a version of an object that it has not seen, and sends what is due.
// An error asks for another call, which goes on from the action that failed.
// Calls for one object must not overlap.
func (p *Player) Play(ctx context.Context, source Object, network Network) (Result, error) {
	key, set := cache.MetaObjectToName(source), p.set.Load()
	if disregarded := p.disregard.Match(source); disregarded || set == nil {
		p.Forget(key)
		return Result{Handled: disregarded}, nil
	}
	stored, _ := p.runs.Load(key)
	r, _ := stored.(*run)
	var (
		object *stage.Object
		err    error
	)
	if r == nil || !r.covers(source, set) {
		if r, object, err = p.match(source, set); r == nil {
			p.Forget(key)
			return Result{Handled: !p.overlay}, err
		}
		p.runs.Store(key, r)
	}

	result := Result{Handled: true, Matched: true}
	if wait := time.Until(r.due); wait > 0 {
		result.RequeueAfter = wait
	} else if !r.done {
		if err = p.perform(ctx, r, object, network); err == nil && r.stage.Immediate && r.written != nil {
			if next, _, _ := p.match(r.written, set); next != nil {
				r, result.RequeueAfter = next, max(time.Until(next.due), time.Nanosecond)
				p.runs.Store(key, r)
			}
		}
	}
	result.Outdated = older(source, r.latest())
	return result, err
}

// match returns no run if no stage matches.
func (p *Player) match(source Object, set *[]*stage.Stage) (*run, *stage.Object, error) {
	object, err := stage.NewObject(source)
	if err != nil {
		return nil, nil, err
	}
	now := time.Now()
	choice, err := stage.Choose(*set, object, now, rand.Float64)
	if err != nil {
		p.logProblem("Stage could not be matched", source, err)
	}
	if choice.Stage == nil {
		return nil, nil, nil
	}
	return &run{uid: source.GetUID(), set: set, stage: choice.Stage, due: now.Add(choice.Delay), object: source}, object, nil
}

// logProblem logs the first problems and then exponentially fewer, as an invalid stage fails for every object.
func (p *Player) logProblem(message string, object Object, err error) {
	const alwaysLogged = 32
	if count := p.problems.Add(1); count <= alwaysLogged || count&(count-1) == 0 {
		p.logger.Warn(message, "name", cache.MetaObjectToName(object).String(), "problems", count, "err", err)
	}
}

func (r *run) latest() Object {
	if r.written != nil {
		return r.written
	}
	return r.object
}

// covers reports whether the run stands for this version of the object. The
// versions between a stage's own steps are never matched.
func (r *run) covers(source Object, set *[]*stage.Stage) bool {
	switch latest := r.latest(); {
	case source.GetUID() != r.uid:
		return false
	case older(source, latest):
		return true
	case source.GetResourceVersion() != latest.GetResourceVersion() || r.written != nil && r.done:
		return false
	case r.set == set:
		return true
	}
	// A change to other stages must neither restart a delay nor repeat the random choice.
	object, err := stage.NewObject(r.object)
	if err != nil || !slices.Equal(matching(*r.set, object), matching(*set, object)) {
		return false
	}
	r.set = set
	return true
}

func matching(set []*stage.Stage, object *stage.Object) []*stage.Stage {
	return slices.DeleteFunc(slices.Clone(set), func(s *stage.Stage) bool {
		matches, _ := s.Matches(object) // Choose reports the error.
		return !matches
	})
}

func older(a, b Object) bool {
	order, err := resourceversion.CompareResourceVersion(a.GetResourceVersion(), b.GetResourceVersion())
	return err == nil && order < 0
}
