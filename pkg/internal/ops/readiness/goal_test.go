package readiness

import (
	"strings"
	"testing"
)

func TestParseGoal(t *testing.T) {
	for text, want := range map[string]Goal{
		"widget=Ready":                         {Type: "widget", Condition: "Ready", Status: "True"},
		"widgets.example.test/a.b=Ready=false": {Type: "widgets.example.test", Name: "a.b", Condition: "Ready", Status: "False"},
		"pod=example.test/gate=Unknown":        {Type: "pod", Condition: "example.test/gate", Status: "Unknown"},
	} {
		if got, err := ParseGoal(text); got != want || err != nil || !strings.EqualFold(got.String(), text) {
			t.Errorf("%s: got %#v and %v", text, got, err)
		}
	}
	for text, want := range map[string]string{
		"":                    "give TYPE",
		"widget":              "give TYPE",
		"widget=":             "give TYPE",
		"widget/=Ready":       "give TYPE",
		"/a=Ready":            "give TYPE",
		"widget/ns/a=Ready":   "give TYPE",
		"widget=Ready=":       "give TYPE",
		"widget=Ready=True=a": "give TYPE",
		"widget=Ready=yes":    "give True, False or Unknown",
		"condition=Ready":     "kubectl wait",
	} {
		if _, err := ParseGoal(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}
