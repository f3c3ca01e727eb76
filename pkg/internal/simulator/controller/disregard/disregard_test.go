package disregard

import (
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestMatch(t *testing.T) {
	custom := map[string]string{"status": "custom"}
	for name, test := range map[string]struct {
		onLabels, onAnnotations string
		object                  metav1.ObjectMeta
		want                    bool
	}{
		"no selector":             {"", " ", metav1.ObjectMeta{Labels: custom, Annotations: custom}, false},
		"a label":                 {"status=custom", "a=b", metav1.ObjectMeta{Labels: custom}, true},
		"an annotation":           {"a=b", "status=custom", metav1.ObjectMeta{Annotations: custom}, true},
		"a label is no other":     {"", "status=custom", metav1.ObjectMeta{Labels: custom}, false},
		"negative":                {"!mine", "", metav1.ObjectMeta{Labels: custom}, true},
		"negative with no labels": {"!mine", "!mine", metav1.ObjectMeta{}, false},
	} {
		t.Run(name, func(t *testing.T) {
			selectors, err := Parse(test.onLabels, test.onAnnotations)
			if got := selectors.Match(&test.object); err != nil || got != test.want {
				t.Errorf("got %t and %v", got, err)
			}
		})
	}
}

func TestParseNamesBothProblems(t *testing.T) {
	_, err := Parse("a b", "=")
	if err == nil || !strings.Contains(err.Error(), `label selector "a b"`) || !strings.Contains(err.Error(), `annotation selector "="`) {
		t.Errorf("got %v", err)
	}
}
