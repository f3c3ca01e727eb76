package rule

import (
	"regexp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/kwokctl/kwokctl/pkg/apis/kwokctl/v1alpha1"
	"github.com/kwokctl/kwokctl/pkg/internal/kinds/fault"
)

// PriceForm says what IsPrice accepts.
const PriceForm = "must be a number from 0 to below a billion, such as 0.096, with no currency or unit"

var pricePattern = regexp.MustCompile(`^([0-9]{1,9}([.][0-9]{1,20})?|[.][0-9]{1,20})$`)

// IsPrice reports whether text can be the value of v1alpha1.PriceAnnotation.
func IsPrice(text string) bool { return pricePattern.MatchString(text) }

// CheckAnnotations validates the annotations of a rule or a fleet.
func CheckAnnotations(annotations map[string]string, path *field.Path) field.ErrorList {
	problems := apivalidation.ValidateAnnotations(annotations, path)
	// The API server reads the last two as JSON, for features that are gone.
	for _, key := range []string{RecordAnnotation, VersionAnnotation, RebootedAnnotation, corev1.TaintsAnnotationKey, corev1.PreferAvoidPodsAnnotationKey} {
		if _, set := annotations[key]; set {
			problems = append(problems, field.Forbidden(path.Key(key), "is reserved"))
		}
	}
	if price, set := annotations[v1alpha1.PriceAnnotation]; set && !IsPrice(price) {
		problems = append(problems, field.Invalid(path.Key(v1alpha1.PriceAnnotation), price, PriceForm))
	}
	if _, err := fault.Read(annotations, fault.NodeTypes()); err != nil {
		problems = append(problems, field.Invalid(path, field.OmitValueType{}, err.Error()))
	}
	return problems
}

// CheckTaints validates the taints of a rule or a fleet.
func CheckTaints(taints []corev1.Taint, list *field.Path) (problems field.ErrorList) {
	effects := []corev1.TaintEffect{corev1.TaintEffectNoSchedule, corev1.TaintEffectPreferNoSchedule, corev1.TaintEffectNoExecute}
	for i, taint := range taints {
		path := list.Index(i)
		problems = append(problems, metavalidation.ValidateLabels(map[string]string{taint.Key: taint.Value}, path)...)
		if !slices.Contains(effects, taint.Effect) {
			problems = append(problems, field.NotSupported(path.Child("effect"), taint.Effect, effects))
		}
		if taint.TimeAdded != nil {
			problems = append(problems, field.Forbidden(path.Child("timeAdded"), "belongs to one node; leave it out"))
		}
		if slices.ContainsFunc(taints[:i], func(other corev1.Taint) bool { return other.MatchTaint(&taint) }) {
			problems = append(problems, field.Duplicate(path, TaintKey(taint)))
		}
	}
	return problems
}

// Size counts annotations as the API server does for its limit.
func Size(annotations map[string]string) (bytes int) {
	for key, value := range annotations {
		bytes += len(key) + len(value)
	}
	return bytes
}
