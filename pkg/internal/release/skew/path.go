package skew

import (
	"fmt"
	"slices"
	"strings"
)

// Step is one move of an upgrade.
type Step struct {
	// Description reads like "kube-apiserver v1.33.4 -> v1.34.3".
	Description string
	// Set is the whole set after the step.
	Set Set
	// Stopped lists the controllers that the API server of this step does not
	// admit. The last step stops none: its set is in policy, or skew was allowed.
	Stopped []string
}

// walk collects the steps towards a target.
type walk struct {
	solver solver
	at     Set
	target Set
	steps  []Step
}

// path orders the moves to the target: etcd, then for each minor the API
// server, the controllers and the kubelet.
func (s solver) path(target Set) ([]Step, error) {
	w := walk{solver: s, at: s.current, target: target}
	etcds, err := w.minorSteps(Etcd)
	if err != nil {
		return nil, err
	}
	for _, etcd := range etcds {
		w.move(etcd)
	}
	servers, err := w.minorSteps(KubeApiserver)
	if err != nil {
		return nil, err
	}
	groups := [][]string{controllers(), {Kubelet}}
	for i, server := range servers {
		for _, group := range groups {
			w.move(w.blockingMoves(group, server)...)
		}
		w.move(server)
		for _, group := range groups {
			w.move(w.choicesForServer(group, i == len(servers)-1)...)
		}
	}
	w.finish()
	return w.steps, nil
}

// minorSteps lists a choice for each minor that a component is upgraded through, the target last.
func (w *walk) minorSteps(component string) ([]Choice, error) {
	from, _ := w.at.Get(component)
	to, ok := w.target.Get(component)
	if !ok {
		return nil, nil
	}
	if from.Version == nil || to.Version == nil {
		return []Choice{to}, nil
	}
	var minorSteps []Choice
	unconstrained := w.unconstrained(component)
	for minor := from.minor() + 1; minor < to.minor(); minor++ {
		options := unconstrained.optionsIn(component, minor, nil)
		if len(options) == 0 {
			return nil, fmt.Errorf("%s cannot skip a minor on its way from %s to %s, and there is no source for %s: put a release of it in a --binary-dir",
				component, from.Label(), to.Label(), minorName(component, minor))
		}
		minorSteps = append(minorSteps, unconstrained.asIntermediate(options[0], to))
	}
	return append(minorSteps, to), nil
}

// unconstrained returns a solver for a component's intermediate versions, which have no constraint.
func (w *walk) unconstrained(component string) solver {
	unconstrained := w.solver.without(KubeApiserver).without(component)
	unconstrained.current, unconstrained.assumed = w.at, nil
	return unconstrained
}

func (s solver) asIntermediate(choice, target Choice) Choice {
	choice.Reason = "on the way to " + target.Label() + "; " + s.whySource(choice)
	return choice
}

// choicesForServer returns what a group runs beside the present API server.
func (w *walk) choicesForServer(group []string, final bool) []Choice {
	server, _ := w.at.Get(KubeApiserver)
	var choices []Choice
	for _, component := range group {
		running, _ := w.at.Get(component)
		target, ok := w.target.Get(component)
		switch {
		case !ok:
		case final || (target.Version != nil && target.minor() <= server.minor()):
			choices = append(choices, target)
		case running.same(target) || (running.Source == Named && target.Source == Named):
			// A stock release could not load the configuration of a user's own program.
		default:
			unconstrained := w.unconstrained(component)
			if choice, ok := unconstrained.pick(component, server); ok && unconstrained.admits(server, choice) {
				choices = append(choices, unconstrained.asIntermediate(choice, target))
			}
		}
	}
	return choices
}

// blockingMoves returns the moves, allowed already, that let the next API server
// admit members of a group which it would not admit now.
func (w *walk) blockingMoves(group []string, next Choice) []Choice {
	server, _ := w.at.Get(KubeApiserver)
	if server.same(next) {
		return nil
	}
	return slices.DeleteFunc(w.choicesForServer(group, false), func(choice Choice) bool {
		running, _ := w.at.Get(choice.Name)
		return w.solver.admits(next, running) || !w.solver.admits(next, choice) || !w.solver.admits(server, choice)
	})
}

// move adds one step with those choices that change anything.
func (w *walk) move(choices ...Choice) {
	var changes []string
	for _, choice := range choices {
		if running, _ := w.at.Get(choice.Name); !running.same(choice) {
			changes = append(changes, describe(running, choice))
			w.at = w.at.with(choice)
		}
	}
	if len(changes) == 0 {
		return
	}
	step := Step{Description: strings.Join(changes, ", "), Set: w.at}
	server, _ := w.at.Get(KubeApiserver)
	for _, choice := range w.at {
		if isController(choice.Name) && !w.solver.admits(server, choice) {
			step.Stopped = append(step.Stopped, choice.Name)
		}
	}
	w.steps = append(w.steps, step)
}

// finish puts kubectl into the last step. It has a step of its own only if it
// was asked for and nothing else moves.
func (w *walk) finish() {
	if kubectl, ok := w.target.Get(Kubectl); ok && len(w.steps) == 0 && (!w.solver.free(Kubectl) || w.solver.only == Kubectl) {
		w.move(kubectl)
	}
	if len(w.steps) > 0 {
		last := &w.steps[len(w.steps)-1]
		last.Set, last.Stopped = w.target, nil
	}
}

func describe(from, to Choice) string {
	description := fmt.Sprintf("%s %s -> %s", to.Name, from.Label(), to.Label())
	if to.Source == Named {
		description += " (" + to.Location + ")"
	}
	return description
}
