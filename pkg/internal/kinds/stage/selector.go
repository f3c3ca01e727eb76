package stage

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/types"
	"github.com/itchyny/gojq"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kwokctl/kwokctl/pkg/apis/kwok/v1alpha1"
	"github.com/kwokctl/kwokctl/pkg/internal/kinds/expr/expression"
)

// requirement is one part of a selector.
type requirement struct {
	field string
	test
}

type test interface {
	holds(*Object) (bool, error)
	// explain says why it does not hold. It is separate from holds, because most tests fail and need no message.
	explain(*Object) string
}

// Matches reports whether the object, which must be of the stage's kind, meets the selector.
// An error is a CEL expression that failed, or a jq program that was stopped.
func (s *Stage) Matches(object *Object) (bool, error) {
	missed, err := s.firstMiss(object)
	return missed == nil, err
}

// WhyNot names the first part of the selector that the object fails. It is empty if the object matches.
func (s *Stage) WhyNot(object *Object) string {
	missed, err := s.firstMiss(object)
	switch {
	case err != nil:
		return err.Error()
	case missed != nil:
		return missed.field + ": " + missed.explain(object)
	}
	return ""
}

func (s *Stage) firstMiss(object *Object) (*requirement, error) {
	for i := range s.selector {
		part := &s.selector[i]
		if holds, err := part.holds(object); err != nil {
			return part, fmt.Errorf("%s: %w", part.field, err)
		} else if !holds {
			return part, nil
		}
	}
	return nil, nil
}

// selector puts CEL last, so that the other parts can guard it.
func (c *compiler) selector(selector *v1alpha1.StageSelector) []requirement {
	if selector == nil {
		return []requirement{{"spec.selector", noSelector{}}}
	}
	parts := slices.Concat(
		entryTests("spec.selector.matchLabels", selector.MatchLabels, metav1.Object.GetLabels),
		entryTests("spec.selector.matchAnnotations", selector.MatchAnnotations, metav1.Object.GetAnnotations))
	var last []requirement
	for i, entry := range selector.MatchExpressions {
		field := fmt.Sprintf("spec.selector.matchExpressions[%d]", i)
		switch {
		case entry.JQ != nil:
			parts = append(parts, requirement{field, c.jqTest(field+".jq", *entry.JQ)})
		case entry.Key != "" || entry.Operator != "" || len(entry.Values) > 0:
			parts = append(parts, requirement{field, c.jqTest(field, entry.JQRequirement)})
		case entry.CEL != nil:
			source := entry.CEL.Expression
			last = append(last, requirement{field, celTest{source, c.cel(field+".cel.expression", source, cel.BoolType)}})
		default:
			c.check(field, errors.New("it is empty; give it jq or cel"))
		}
	}
	return append(parts, last...)
}

type noSelector struct{}

func (noSelector) holds(*Object) (bool, error) { return false, nil }
func (noSelector) explain(*Object) string {
	return "it is missing, so nothing matches; `selector: {}` matches everything"
}

// entryTest wants one label or annotation.
type entryTest struct {
	key, value string
	entries    func(metav1.Object) map[string]string
}

func entryTests(field string, wanted map[string]string, entries func(metav1.Object) map[string]string) []requirement {
	var parts []requirement
	for _, key := range slices.Sorted(maps.Keys(wanted)) {
		parts = append(parts, requirement{field, entryTest{key, wanted[key], entries}})
	}
	return parts
}

func (t entryTest) holds(object *Object) (bool, error) {
	value, found := t.entries(object.meta)[t.key]
	return found && value == t.value, nil
}

func (t entryTest) explain(object *Object) string {
	if value, found := t.entries(object.meta)[t.key]; found {
		return fmt.Sprintf("%s is %.200q; want %q", t.key, value, t.value)
	}
	return fmt.Sprintf("%s is not set; want %q", t.key, t.value)
}

type jqTest struct {
	v1alpha1.JQRequirement
	program *expression.JQ
	negated bool
}

func (c *compiler) jqTest(field string, source v1alpha1.JQRequirement) *jqTest {
	program := c.jq(field+".key", source.Key)
	switch source.Operator {
	case "In", "NotIn":
		if len(source.Values) == 0 {
			c.check(field+".values", fmt.Errorf("%s needs a value; add one, or use Exists or DoesNotExist", source.Operator))
		}
	case "Exists", "DoesNotExist":
		if len(source.Values) > 0 {
			c.check(field+".values", fmt.Errorf("%s takes no values; remove them, or use In or NotIn", source.Operator))
		}
	default:
		c.check(field+".operator", fmt.Errorf("unknown operator %q; use In, NotIn, Exists or DoesNotExist", source.Operator))
	}
	return &jqTest{source, program, source.Operator == "NotIn" || source.Operator == "DoesNotExist"}
}

// runJQ treats a jq error as no result: stages rely on that to iterate over lists that may be missing.
func runJQ(program *expression.JQ, object *Object) ([]any, error) {
	results, err := program.Run(object.json)
	if errors.Is(err, expression.ErrLimit) {
		return nil, err
	}
	return results, nil
}

func (t *jqTest) holds(object *Object) (bool, error) {
	results, err := runJQ(t.program, object)
	if err != nil {
		return false, err
	}
	found := len(results) > 0
	if len(t.Values) > 0 {
		found = slices.ContainsFunc(results, t.isValue)
	}
	return found != t.negated, nil
}

func (t *jqTest) isValue(result any) bool {
	switch result := result.(type) {
	case string:
		return slices.Contains(t.Values, v1alpha1.Text(result))
	case []any, map[string]any:
		return false
	}
	text, err := gojq.Marshal(result)
	return err == nil && slices.Contains(t.Values, v1alpha1.Text(text))
}

func (t *jqTest) explain(object *Object) string {
	const shown = 5
	results, err := t.program.Run(object.json)
	var previews []string
	for _, result := range results[:min(len(results), shown)] {
		previews = append(previews, gojq.Preview(result))
	}
	if len(results) > shown {
		previews = append(previews, "...")
	}
	got := strings.Join(previews, ", ")
	if err != nil {
		got = fmt.Sprintf("nothing (%.200s)", err.Error())
	} else if got == "" {
		got = "nothing"
	}
	want := t.Operator
	if len(t.Values) > 0 {
		want += fmt.Sprintf(" %q", t.Values)
	}
	return fmt.Sprintf("`%s` gives %s; want %s", oneLine(t.Key), got, want)
}

type celTest struct {
	source  string
	program *expression.CEL
}

func (t celTest) holds(object *Object) (bool, error) {
	result, err := t.program.Eval(object.variables)
	if err != nil {
		return false, fmt.Errorf("`%s` failed: %w", oneLine(t.source), err)
	}
	holds, ok := result.(types.Bool)
	if !ok {
		return false, fmt.Errorf("`%s` gives %s; it must give bool", oneLine(t.source), result.Type().TypeName())
	}
	return bool(holds), nil
}

func (t celTest) explain(*Object) string { return "`" + oneLine(t.source) + "` is false" }

func oneLine(source string) string { return strings.ReplaceAll(strings.TrimSpace(source), "\n", " ") }
