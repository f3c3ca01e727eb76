package config

import (
	"fmt"
	"slices"
	"strings"

	kwokv1alpha1 "github.com/kwokctl/kwokctl/pkg/apis/kwok/v1alpha1"
	"github.com/kwokctl/kwokctl/pkg/internal/stage"
)

// The values of the option stages.
const (
	replaceStages = "replace"
	OverlayStages = "overlay"
)

func checkStagesMode(text string) error {
	return checkChoice("mode", text, []string{replaceStages, OverlayStages}, nil)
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
