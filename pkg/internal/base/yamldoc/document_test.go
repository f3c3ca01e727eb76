package yamldoc

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"
)

func utf16(t *testing.T, order unicode.Endianness, text string) string {
	t.Helper()
	encoded, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(text)
	if err != nil {
		t.Fatal(err)
	}
	return encoded
}

func summarize(documents []Document) []string {
	var lines []string
	for _, d := range documents {
		lines = append(lines, fmt.Sprintf("%s %s", d.Source, d.JSON))
	}
	return lines
}

func TestRead(t *testing.T) {
	const two = "kind: A\nname: é\n---\nkind: B\n"
	both := []string{`f (document 1) {"kind":"A","name":"é"}`, `f (document 2) {"kind":"B"}`}
	tests := map[string]struct {
		text string
		want []string
	}{
		"two documents":        {two, both},
		"CRLF":                 {strings.ReplaceAll(two, "\n", "\r\n"), both},
		"byte-order mark":      {"\ufeff" + two, both},
		"UTF-16 little-endian": {utf16(t, unicode.LittleEndian, two), both},
		"UTF-16 big-endian":    {utf16(t, unicode.BigEndian, two), both},
		"empty documents":      {"---\n# nothing\n---\n" + two + "---\n", both},
		"directive and end":    {"%YAML 1.1\n--- # first\n" + two + "...\n", both},
		"empty file":           {"", nil},
		"JSON with tabs":       {"{\n\t\"kind\": \"A\",\n\t\"n\": [1, \"2\", null]\n}", []string{`f {"kind":"A","n":[1,"2",null]}`}},
		"JSON escapes":         {`{"a": "\ud83d\ude00 \/ \\ud83d \"\n"}`, []string{`f {"a":"😀 / \\ud83d \"\n"}`}},
		"scalars as kubectl":   {"a: yes\nb: 'yes'\nc: 0644\nd: 2020-01-02\ne: {f: }\ng: !!str 1", []string{`f {"a":true,"b":"yes","c":420,"d":"2020-01-02","e":{"f":null},"g":"1"}`}},
		"block scalars":        {"a: |\n  ---\n  x\nb: >\n  one\n    two\n  three\n", []string{`f {"a":"---\nx\n","b":"one\n  two\nthree\n"}`}},
		"own keys beat merged": {"a: &a {p: 1, q: 2}\nb: {p: 3, <<: [*a, {q: 4}]}", []string{`f {"a":{"p":1,"q":2},"b":{"p":3,"q":2}}`}},
		"List":                 {"kind: List\nitems: [{kind: A}, {kind: B}]", []string{`f (item 1) {"kind":"A"}`, `f (item 2) {"kind":"B"}`}},
		"empty List":           {"kind: List\nitems:", nil},
		"kind ending in List":  {"kind: AllowList", []string{`f {"kind":"AllowList"}`}},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			documents, err := Read("f", strings.NewReader(test.text))
			if err != nil {
				t.Fatal(err)
			}
			if diff := cmp.Diff(test.want, summarize(documents)); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestReadRefuses(t *testing.T) {
	bomb := "a0: &a0 [x, x, x, x, x, x, x, x, x]\n"
	for i := range 12 {
		bomb += fmt.Sprintf("a%d: &a%d [%s]\n", i+1, i+1, strings.Repeat(fmt.Sprintf("*a%d, ", i), 9))
	}
	tests := map[string]struct{ text, want string }{
		"broken second document": {"kind: A\n---\nkind: B\na: b: c\n", "f: not valid YAML or JSON: line 4"},
		"tabs":                   {"a:\n\tb: c\n", "indent with spaces"},
		"repeated key":           {"kind: A\nkind: B\n", `f: line 2: "kind" is already set on line 1`},
		"keys of one meaning":    {"yes: a\non: b\n", `line 2: the key on means "true", as does that on line 1`},
		"not an object":          {"kind: A\n---\n- b\n", "f (document 2): line 3: want an object with a kind, found a list"},
		"Latin-1":                {"kind: A\n# caf\xe9\n", "f: line 2: not UTF-8"},
		"template":               {"name: {{ .Name }}\n", "template that was not rendered"},
		"merge of text":          {"<<: a\n", "<< merges objects"},
		"UTF-16 with no mark":    {"k\x00:\x00", "save the file as UTF-8"},
		"JSON objects in a row":  {"{}\n{}\n", "put --- between objects"},
		"too large":              {strings.Repeat("#", MaxSize+1), "limit of 16 MiB"},
		"too deep":               {"a: " + strings.Repeat("[", 300) + strings.Repeat("]", 300), "limit of 200 levels"},
		"alias cycle":            {"a: &a [*a]", "limit of 200 levels"},
		"alias bomb":             {bomb, "aliases expanded"},
		"long aliased text":      {"a: &a " + strings.Repeat("x", 1<<20) + "\nb: [" + strings.Repeat("*a,", 100) + "]", "aliases expanded"},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			if _, err := Read("f", strings.NewReader(test.text)); err == nil || !strings.Contains(err.Error(), test.want) {
				t.Errorf("got %v, want %q", err, test.want)
			}
		})
	}
}

func TestReadPath(t *testing.T) {
	dir := t.TempDir()
	if _, err := ReadPath(filepath.Join(dir, "absent")); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("missing file: got %v", err)
	}
	if _, err := ReadPath(dir); err == nil || !strings.Contains(err.Error(), "kustomization.yaml") {
		t.Errorf("directory with no kustomization: got %v", err)
	}
	for name, text := range map[string]string{
		"kustomization.yaml": "namePrefix: my-\nresources: [a.yaml]\n",
		"a.yaml":             utf16(t, unicode.LittleEndian, "apiVersion: example.test/v1\r\nkind: A\r\nmetadata: {name: a}\r\nversion: 1.30\r\n"),
	} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	documents, err := ReadPath(dir)
	if err != nil || len(documents) != 1 {
		t.Fatalf("got %v, %v", summarize(documents), err)
	}
	if d := documents[0]; d.Source != dir+" (A my-a)" || d.Kind != "A" || d.APIVersion != "example.test/v1" {
		t.Errorf("got %s, %s, %s", d.Source, d.Kind, d.APIVersion)
	}
	var into struct {
		Version string `json:"version"`
	}
	if _, err := documents[0].Decode(&into); err == nil || !strings.Contains(err.Error(), "version: put the value in quotes") {
		t.Errorf("a number that kustomize rewrote: got %q, %v", into.Version, err)
	}
}
