package reader

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/kwokctl/kwokctl/pkg/internal/base/componentname"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	kwokv1alpha1 "github.com/kwokctl/kwokctl/pkg/apis/kwok/v1alpha1"
	"github.com/kwokctl/kwokctl/pkg/internal/base/yamldoc"
	"github.com/kwokctl/kwokctl/pkg/internal/kinds/kwokkind"
)

// KwokObject is a Stage, or an object of another of kwok's kinds, from a file.
type KwokObject struct {
	Source, Kind string
	Object       kwokkind.Object
}

// readKwokObject keeps every object, as kwok does, even if its name is taken.
func (l *loader) readKwokObject(d yamldoc.Document, kind kwokkind.Kind) {
	object := kind.Empty
	if !l.decode(d, object) {
		return
	}
	object.GetObjectKind().SetGroupVersionKind(schema.FromAPIVersionAndKind(kwokv1alpha1.APIVersion, kind.Name))
	if object.GetName() == "" {
		if kind.Namespaced {
			l.warn(d.Source, "a nameless "+kind.Name+" covers no pod; give its pod's name in metadata.name, or use Cluster"+kind.Name)
		}
		object.SetName(fmt.Sprintf("%s-%d", strings.ToLower(kind.Name), len(l.KwokObjects)+1))
	}
	if !kind.Namespaced {
		object.SetNamespace("")
	} else if object.GetNamespace() == "" {
		object.SetNamespace(metav1.NamespaceDefault)
	}
	l.KwokObjects = append(l.KwokObjects, KwokObject{Source: d.Source, Kind: kind.Name, Object: object})
}

func (l *loader) checkKwokObjects() {
	l.warnOfNamesakeStages()
	l.warnOfHiddenActions()
	l.compileStages()
	l.checkStreams()
	l.checkMetrics()
	if len(l.KwokObjects) > 0 && !slices.Contains(l.options.Components, componentname.KwokController) {
		l.fail(l.KwokObjects[0].Source, errors.New("kind "+l.KwokObjects[0].Kind+" needs "+componentname.KwokController+", which is disabled; enable it"))
	}
}

// warnOfNamesakeStages tells whoever means to override a stage that files do not work as the API does.
func (l *loader) warnOfNamesakeStages() {
	outcome := "both count; rename or remove one, or add --enable-crds Stage to have this one replace the other"
	if slices.Contains(l.options.EnableCRDs, kwokv1alpha1.StageKind) {
		outcome = "this one replaces it; rename one to keep both"
	}
	sources := map[string]string{}
	for _, object := range l.KwokObjects {
		if object.Kind != kwokv1alpha1.StageKind {
			continue
		}
		name := object.Object.GetName()
		if earlier, taken := sources[name]; taken {
			l.warn(object.Source, fmt.Sprintf("Stage %s is also in %s, and %s", name, earlier, outcome))
		}
		sources[name] = object.Source
	}
}

// warnOfHiddenActions points out what the older and the newer form of a Stage's actions hide of each other.
func (l *loader) warnOfHiddenActions() {
	for _, object := range l.KwokObjects {
		source, isStage := object.Object.(*kwokv1alpha1.Stage)
		if !isStage || source.Spec.Next == nil {
			continue
		}
		where := object.Source + ": Stage " + source.Name
		switch next := source.Spec.Next; {
		case len(source.Spec.Steps) > 0:
			if !repeats(source.Spec.Steps, next) {
				l.warn(where, "spec.next is ignored, as there are spec.steps; make it a step")
			}
		case len(next.Patches) > 0 && next.StatusTemplate != "":
			l.warn(where, "spec.next.statusTemplate is ignored, as there are spec.next.patches; make it one of them")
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

// PartKwokObjects parts the objects into those that the cluster keeps in a file, and those that are created in its API.
func (l *Loaded) PartKwokObjects() (file []kwokkind.Object, api []KwokObject) {
	for _, object := range l.KwokObjects {
		if slices.Contains(l.Cluster.Options.EnableCRDs, object.Kind) {
			api = append(api, object)
		} else {
			file = append(file, object.Object)
		}
	}
	return file, api
}

func checkKwokKind(name string) error {
	if _, known := kwokkind.Named(name); !known {
		return fmt.Errorf("unknown kind %q; the nearest known one is %q", name, nearest(name, kwokkind.Names()))
	}
	return nil
}
