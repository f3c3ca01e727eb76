package reader

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	kwokv1alpha1 "github.com/kwokctl/kwokctl/pkg/apis/kwok/v1alpha1"
	"github.com/kwokctl/kwokctl/pkg/internal/base/yamldoc"
	"github.com/kwokctl/kwokctl/pkg/internal/config"
	"github.com/kwokctl/kwokctl/pkg/internal/kinds/kwokkind"
	"github.com/kwokctl/kwokctl/pkg/internal/kinds/stage"
	"github.com/kwokctl/kwokctl/pkg/internal/kinds/usage"
	"github.com/kwokctl/kwokctl/pkg/internal/kinds/usage/series"
)

// readKwokObject keeps every object, as kwok does, even if an earlier one has its name.
func (r *Reader) readKwokObject(d yamldoc.Document, kind kwokkind.Kind) {
	object := kind.Empty
	if !r.Decode(d, object) {
		return
	}
	object.GetObjectKind().SetGroupVersionKind(schema.FromAPIVersionAndKind(kwokv1alpha1.APIVersion, kind.Name))
	if object.GetName() == "" {
		if kind.Namespaced {
			r.Warn(d.Source, "a nameless "+kind.Name+" covers no pod; give its pod's name in metadata.name, or use Cluster"+kind.Name)
		}
		object.SetName(fmt.Sprintf("%s-%d", strings.ToLower(kind.Name), len(r.KwokObjects)+1))
	}
	if !kind.Namespaced {
		object.SetNamespace("")
	} else if object.GetNamespace() == "" {
		object.SetNamespace(metav1.NamespaceDefault)
	}
	r.KwokObjects = append(r.KwokObjects, config.KwokObject{Source: d.Source, Kind: kind.Name, Object: object})
}

// CheckKwokObjects validates the objects of kwok's kinds, and compiles the Stages among them.
func (r *Reader) CheckKwokObjects() {
	r.warnOfDuplicateStages()
	r.warnOfIgnoredActions()
	r.compileStages()
	r.checkStreams()
	r.checkMetrics()
}

// warnOfDuplicateStages warns of two Stages with one name, as in files the later one does not override the earlier.
func (r *Reader) warnOfDuplicateStages() {
	outcome := "both count; rename or remove one, or add --enable-crds Stage to have this one replace the other"
	if slices.Contains(r.Options.EnableCRDs, kwokv1alpha1.StageKind) {
		outcome = "this one replaces it; rename one to keep both"
	}
	sources := map[string]string{}
	for _, object := range r.KwokObjects {
		if object.Kind != kwokv1alpha1.StageKind {
			continue
		}
		name := object.Object.GetName()
		if earlier, taken := sources[name]; taken {
			r.Warn(object.Source, fmt.Sprintf("Stage %s is also in %s, and %s", name, earlier, outcome))
		}
		sources[name] = object.Source
	}
}

// warnOfIgnoredActions warns of a Stage that has both the older and the newer form of an action, as only one is used.
func (r *Reader) warnOfIgnoredActions() {
	for _, object := range r.KwokObjects {
		source, isStage := object.Object.(*kwokv1alpha1.Stage)
		if !isStage || source.Spec.Next == nil {
			continue
		}
		where := object.Source + ": Stage " + source.Name
		switch next := source.Spec.Next; {
		case len(source.Spec.Steps) > 0:
			if !repeats(source.Spec.Steps, next) {
				r.Warn(where, "spec.next is ignored, as there are spec.steps; make it a step")
			}
		case len(next.Patches) > 0 && next.StatusTemplate != "":
			r.Warn(where, "spec.next.statusTemplate is ignored, as there are spec.next.patches; make it one of them")
		}
	}
}

// repeats reports whether steps have each action of next, as in the files that kwok stores.
func repeats(steps []kwokv1alpha1.Step, next *kwokv1alpha1.Next) bool {
	has := func(matches func(kwokv1alpha1.Step) bool) bool { return slices.ContainsFunc(steps, matches) }
	lacks := func(patch kwokv1alpha1.Patch) bool {
		return patch.Template != "" && !has(func(s kwokv1alpha1.Step) bool { return s.Patch != nil && s.Patch.Template == patch.Template })
	}
	return !lacks(kwokv1alpha1.Patch{Template: next.StatusTemplate}) && !slices.ContainsFunc(next.Patches, lacks) &&
		(!next.Delete || has(func(s kwokv1alpha1.Step) bool { return s.Delete })) &&
		(next.Event == nil || has(func(s kwokv1alpha1.Step) bool { return reflect.DeepEqual(s.Event, next.Event) })) &&
		(next.Finalizers == nil || has(func(s kwokv1alpha1.Step) bool { return reflect.DeepEqual(s.Finalizers, next.Finalizers) }))
}

// compileStages compiles each Stage. Only those that stay in a file may use the functions that reach the host.
func (r *Reader) compileStages() {
	for _, object := range r.KwokObjects {
		source, isStage := object.Object.(*kwokv1alpha1.Stage)
		if !isStage {
			continue
		}
		compiled, err := stage.Compile(source, stage.Options{Host: !slices.Contains(r.Options.EnableCRDs, object.Kind)})
		if joined, invalid := err.(interface{ Unwrap() []error }); invalid {
			for _, problem := range joined.Unwrap() {
				r.Fail(object.Source+": Stage "+source.Name, problem)
			}
			continue
		}
		r.Stages = append(r.Stages, compiled)
	}
}

func (r *Reader) checkMetrics() {
	language := usage.NewLanguage(time.Now)
	for _, object := range r.KwokObjects {
		if err := series.Check(language, object.Object); err != nil {
			r.Fail(object.Source+": "+object.Kind+" "+object.Object.GetName(), err)
		}
	}
}
