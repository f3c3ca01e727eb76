package config

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	kwokv1alpha1 "github.com/kwokctl/kwokctl/pkg/apis/kwok/v1alpha1"
	"github.com/kwokctl/kwokctl/pkg/internal/kinds/stage"
)

// The values of the option stages.
const (
	replaceStages = "replace"
	OverlayStages = "overlay"
)

func checkStagesMode(text string) error {
	return checkChoice("mode", text, []string{replaceStages, OverlayStages})
}

// StageAdvice suggests an overlay for stages that only add to a base set. It is empty if they need none.
func (l *Loaded) StageAdvice() string {
	if len(l.Stages) == 0 || l.Cluster.Options.Stages == OverlayStages {
		return ""
	}
	gaps := stage.Gaps(l.Stages)
	if len(gaps) == 0 {
		return ""
	}
	return fmt.Sprintf("Stages replace the built-in behaviour of their kind, and these cannot %s, unless by its labels or other traits; "+
		"add --stages overlay to keep that behaviour where no stage matches", strings.Join(gaps, " or "))
}

// WaitingStages has a warning for each kind that has stages and is not among those that the cluster can watch.
func (l *Loaded) WaitingStages(watchable []schema.GroupVersionKind) []string {
	var warnings []string
	settled := sets.New(watchable...)
	for _, object := range l.KwokObjects {
		source, isStage := object.Object.(*kwokv1alpha1.Stage)
		if !isStage || settled.Has(stage.KindOf(source)) {
			continue
		}
		kind := stage.KindOf(source)
		settled.Insert(kind)
		warnings = append(warnings, fmt.Sprintf("%s: Stage %s waits, as the cluster has no kind %s of %s to watch; %s",
			object.Source, source.Name, kind.Kind, kind.GroupVersion(), kindRemedy(kind, watchable)))
	}
	return warnings
}

func kindRemedy(kind schema.GroupVersionKind, served []schema.GroupVersionKind) string {
	var neighbours []string
	for _, other := range served {
		if strings.EqualFold(other.Kind, kind.Kind) {
			return fmt.Sprintf("it has %s of %s", other.Kind, other.GroupVersion())
		}
		if other.GroupVersion() == kind.GroupVersion() {
			neighbours = append(neighbours, other.Kind)
		}
	}
	if len(neighbours) > 0 {
		return "the nearest is " + nearest(kind.Kind, neighbours)
	}
	return "correct spec.resourceRef, or install the CustomResourceDefinition"
}

// compileStages allows each Stage what it will be allowed where it is going: a file, or the API.
func (l *loader) compileStages() {
	for _, object := range l.KwokObjects {
		source, isStage := object.Object.(*kwokv1alpha1.Stage)
		if !isStage {
			continue
		}
		compiled, err := stage.Compile(source, stage.Options{Host: !slices.Contains(l.options.EnableCRDs, object.Kind)})
		if joined, faulty := err.(interface{ Unwrap() []error }); faulty {
			for _, fault := range joined.Unwrap() {
				l.fail(object.Source+": Stage "+source.Name, fault)
			}
			continue
		}
		l.Stages = append(l.Stages, compiled)
	}
}
