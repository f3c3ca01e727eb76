package yamldoc

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

type sample struct {
	metav1.TypeMeta `json:",inline"`

	Texts  []string          `json:"texts"`
	Labels map[string]string `json:"labels"`
	Port   uint32            `json:"port"`
	On     *bool             `json:"enabled"`
	Period metav1.Duration   `json:"period"`
	Items  []sample          `json:"items"`
}

func decodeSample(t *testing.T, text string) (sample, []UnknownField, error) {
	t.Helper()
	documents, err := Read("f", strings.NewReader(text))
	if err != nil {
		t.Fatal(err)
	}
	var got sample
	unknown, err := documents[0].Decode(&got)
	return got, unknown, err
}

func TestDecodeKeepsTextAsWritten(t *testing.T) {
	got, unknown, err := decodeSample(t, "kind: A\ntexts: [&v 1.30, *v, 010, 1e3, no, True, 'null']\nlabels: {a: 1.0}\nenabled: yes\nport: 80")
	if err != nil || len(unknown) > 0 {
		t.Fatal(unknown, err)
	}
	on := true
	want := sample{
		TypeMeta: metav1.TypeMeta{Kind: "A"}, Labels: map[string]string{"a": "1.0"}, On: &on, Port: 80,
		Texts: []string{"1.30", "1.30", "010", "1e3", "no", "True", "null"},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestDecodeNamesEveryWrongType(t *testing.T) {
	_, _, err := decodeSample(t, "texts: a\nport: '80'\nitems:\n- enabled: 3\n  period: 10\n  kind: [a]\n- b")
	if err == nil {
		t.Fatal("no error")
	}
	want := []string{
		`f: line 1: texts: want a list, found "a"`,
		`f: line 2: port: want a whole number from 0 to 4294967295, found the quoted text "80"`,
		`f: line 4: items[0].enabled: want true or false, found "3"`,
		`f: line 5: items[0].period: want a duration such as 30s or 10m, found "10"`,
		`f: line 6: items[0].kind: want text, found a list`,
		`f: line 7: items[1]: want an object, found "b"`,
	}
	if diff := cmp.Diff(want, strings.Split(err.Error(), "\n")); diff != "" {
		t.Error(diff)
	}
}

func TestDecodeListsUnknownFields(t *testing.T) {
	_, got, err := decodeSample(t, "Port: 0\nitems:\n- prot: 1")
	if err != nil {
		t.Fatal(err)
	}
	known := []string{"apiVersion", "enabled", "items", "kind", "labels", "period", "port", "texts"}
	want := []UnknownField{
		{Name: "Port", Path: "Port", Where: "f: line 1: Port", Known: known, Zero: true},
		{Parent: "items[0]", Name: "prot", Path: "items[0].prot", Where: "f: line 3: items[0].prot", Known: known},
	}
	if diff := cmp.Diff(want, got, cmpopts.IgnoreUnexported(UnknownField{})); diff != "" {
		t.Error(diff)
	}
}
