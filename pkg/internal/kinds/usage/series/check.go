package series

import (
	"github.com/kwokctl/kwokctl/pkg/apis/kwok/v1alpha1"
	"github.com/kwokctl/kwokctl/pkg/internal/kinds/kwokkind"
	"github.com/kwokctl/kwokctl/pkg/internal/kinds/usage"
)

// Check returns the first problem of a Metric, ResourceUsage or ClusterResourceUsage, and nil for any other kind.
func Check(language *usage.Language, object kwokkind.Object) (err error) {
	switch object := object.(type) {
	case *v1alpha1.Metric:
		_, err = Compile(language, object)
	case *v1alpha1.ResourceUsage:
		err = language.Check(object.Spec)
	case *v1alpha1.ClusterResourceUsage:
		err = language.Check(object.Spec.ResourceUsageSpec)
	}
	return err
}
