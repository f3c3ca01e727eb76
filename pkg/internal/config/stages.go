package config

import (
	"slices"

	kwokv1alpha1 "github.com/kwokctl/kwokctl/pkg/apis/kwok/v1alpha1"
	"github.com/kwokctl/kwokctl/pkg/internal/stage"
)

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
