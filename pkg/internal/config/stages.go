package config

import (
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	kwokv1alpha1 "github.com/kwokctl/kwokctl/pkg/apis/kwok/v1alpha1"
	"github.com/kwokctl/kwokctl/pkg/internal/base/yamldoc"
	"github.com/kwokctl/kwokctl/pkg/internal/kinds/stage"
)

// The values of the option stages.
const (
	replaceStages = "replace"
	OverlayStages = "overlay"
)

func checkStagesMode(text string) error {
	return CheckChoice("mode", text, []string{replaceStages, OverlayStages})
}

// StageAdvice suggests --stages overlay if the Stages cover only part of a lifecycle. Otherwise it is empty.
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

// WaitingStages returns a warning for each kind that has Stages but that the cluster cannot watch.
func (l *Loaded) WaitingStages(watchable []schema.GroupVersionKind) []string {
	var warnings []string
	known := sets.New(watchable...)
	for _, object := range l.KwokObjects {
		source, isStage := object.Object.(*kwokv1alpha1.Stage)
		if !isStage || known.Has(stage.KindOf(source)) {
			continue
		}
		kind := stage.KindOf(source)
		known.Insert(kind)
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
		return "the nearest is " + yamldoc.Nearest(kind.Kind, neighbours)
	}
	return "correct spec.resourceRef, or install the CustomResourceDefinition"
}
