// Package stagetest tries stages on objects from a file, with no cluster.
package stagetest

import (
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/kwokctl/kwokctl/pkg/apis/kwok/v1alpha1"
	"github.com/kwokctl/kwokctl/pkg/internal/base/yamldoc"
	"github.com/kwokctl/kwokctl/pkg/internal/kinds/stage"
)

// Report is the output of `stage test`.
type Report struct {
	Objects []Object `json:"objects"`
	// Warnings are for the user, one line each.
	Warnings []string `json:"-"`
}

// Object is the result of every stage for one object.
type Object struct {
	APIVersion string    `json:"apiVersion"`
	Kind       string    `json:"kind"`
	Namespace  string    `json:"namespace,omitempty"`
	Name       string    `json:"name"`
	Stages     []Outcome `json:"stages"`
}

// Outcome is the result of one stage for an object.
type Outcome struct {
	Name    string `json:"name"`
	Matches bool   `json:"matches"`
	// Reason says why the stage does not match.
	Reason string `json:"reason,omitempty"`
	// Error is the failure of an expression or a template.
	Error string `json:"error,omitempty"`
	*Match
}

// Match is what a matching stage would do.
type Match struct {
	Weight int64 `json:"weight"`
	// Chance is the probability that the stage is chosen.
	Chance          float64  `json:"chance"`
	MinDelaySeconds float64  `json:"minDelaySeconds"`
	MaxDelaySeconds float64  `json:"maxDelaySeconds"`
	Actions         []Action `json:"actions"`
}

// Action is a request that would be sent.
type Action struct {
	Verb        stage.Verb      `json:"verb"`
	Event       v1alpha1.Event  `json:"event,omitzero"`
	Type        string          `json:"type,omitempty"`
	Subresource string          `json:"subresource,omitempty"`
	User        string          `json:"user,omitempty"`
	Data        json.RawMessage `json:"data,omitempty"`
	// Unchanged marks a patch that would leave the object as it is.
	Unchanged bool `json:"unchanged,omitempty"`
}

// Run tries every stage on every object. It returns an error only for a document that is not a Kubernetes object.
func Run(stages []*stage.Stage, objects []yamldoc.Document, now time.Time) (Report, error) {
	var report Report
	for _, d := range objects {
		source := &unstructured.Unstructured{}
		if err := utiljson.Unmarshal(d.JSON, &source.Object); err != nil {
			return Report{}, fmt.Errorf("%s: %w", d.Source, err)
		}
		if source.GetAPIVersion() == "" || source.GetKind() == "" {
			return Report{}, fmt.Errorf("%s: the object lacks apiVersion or kind; give it both, as `kubectl get -o yaml` does", d.Source)
		}
		object, err := stage.NewObject(source)
		if err != nil {
			// kwok's samples have placeholders such as <Now> for times.
			report.Warnings = append(report.Warnings, fmt.Sprintf("%s: it is tried as written, since %v", d.Source, err))
			object, err = stage.NewPlainObject(source)
		}
		if err != nil {
			return Report{}, fmt.Errorf("%s: %w", d.Source, err)
		}
		tried := Object{APIVersion: source.GetAPIVersion(), Kind: source.GetKind(), Namespace: source.GetNamespace(), Name: source.GetName()}
		for _, s := range stages {
			if s.Kind == source.GroupVersionKind() {
				tried.Stages = append(tried.Stages, try(s, object, now))
			} else {
				tried.Stages = append(tried.Stages, Outcome{Name: s.Name, Reason: fmt.Sprintf("spec.resourceRef: it is for %s %s", s.Kind.GroupVersion(), s.Kind.Kind)})
			}
		}
		setChances(tried.Stages)
		report.Objects = append(report.Objects, tried)
	}
	return report, nil
}

func try(s *stage.Stage, object *stage.Object, now time.Time) Outcome {
	matches, err := s.Matches(object)
	var weight int64
	if matches {
		weight, err = s.Weight(object)
	}
	if err != nil {
		return Outcome{Name: s.Name, Error: err.Error()}
	}
	if !matches {
		return Outcome{Name: s.Name, Reason: s.WhyNot(object)}
	}
	minDelay, maxDelay, delayErr := s.Delay(object, now)
	outcome := Outcome{Name: s.Name, Matches: true, Match: &Match{
		Weight: weight, MinDelaySeconds: minDelay.Seconds(), MaxDelaySeconds: maxDelay.Seconds(), Actions: []Action{},
	}}
	actions, err := s.Actions(object, stage.SampleAddresses())
	if err := errors.Join(delayErr, err); err != nil {
		outcome.Error = err.Error()
	}
	typeNames := map[types.PatchType]string{
		types.JSONPatchType: "json", types.MergePatchType: "merge", types.StrategicMergePatchType: "strategic", types.ApplyPatchType: "apply",
	}
	changed := false
	for _, action := range actions {
		// Once a patch has changed the object, its old state says nothing about the next.
		changed = changed || action.Verb == stage.Patch && action.Changes(object)
		outcome.Actions = append(outcome.Actions, Action{
			Verb: action.Verb, Event: action.Event, Type: typeNames[action.PatchType], Subresource: action.Subresource,
			User: action.User, Data: action.Data, Unchanged: action.Verb == stage.Patch && !changed,
		})
	}
	return outcome
}

func setChances(outcomes []Outcome) {
	var matches []*Match
	var weights []int64
	for _, outcome := range outcomes {
		if outcome.Matches {
			matches, weights = append(matches, outcome.Match), append(weights, outcome.Weight)
		}
	}
	for i, chance := range stage.Chances(weights) {
		matches[i].Chance = chance
	}
}

// Err has a line for each stage that failed on an object.
func (r Report) Err() error {
	var failures []error
	for _, object := range r.Objects {
		for _, outcome := range object.Stages {
			if outcome.Error != "" {
				failures = append(failures, fmt.Errorf("stage %s fails on %s: %s", outcome.Name, object.title(), outcome.Error))
			}
		}
	}
	return errors.Join(failures...)
}
