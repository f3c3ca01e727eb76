package templates

import (
	"encoding/json"
	"runtime"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/kwokctl/kwokctl/pkg/internal/kinds/expr/budget"
)

func sample() map[string]any {
	return map[string]any{"n": json.Number("5"), "text": "a: \"b\"\n", "map": map[string]any{"k": []any{"v"}}}
}

func TestRenderJSON(t *testing.T) {
	t.Setenv("SECRET", "set")
	for _, test := range []struct {
		name, text    string
		options       Options
		want, wantErr string
	}{
		{name: "Quote", text: `[{{ Quote .n }}, {{ Quote .missing }}, {{ Quote .text }}, {{ Quote .map }}]`, want: `["5","null","a: \"b\"\n","{\"k\":[\"v\"]}"]`},
		{name: "YAML", text: "a:\n  b: {{ YAML .map 2 }}\nc: {{ YAML .n }}", want: `{"a":{"b":{"k":["v"]}},"c":5}`},
		{name: "an empty key is null", text: "a: {{ range .missing }}x{{ end }}", want: `{"a":null}`},
		{name: "a missing key", text: "{{ .missing.inner }}", want: `"\u003cno value\u003e"`},
		{name: "no output", text: "{{ if .missing }}a: b{{ end }}", want: "null"},
		{name: "Sprig", text: `{{ list (.missing | default "d") (add .n 1) (seq 3) (until 2) (printf "%v-%s" nil "x" | len) | toJson }}`, want: `["d",6,"1 2 3",[0,1],7]`},
		{name: "conditions", text: `[{{ range NodeConditions }}{{ .status | Quote }},{{ end }}]`, want: `["True","False","False","False","False"]`},
		{name: "times", text: `{{ $layout := "2006-01-02T15:04:05.999999999Z07:00" }}{{ (mustToDate $layout Now).After (mustToDate $layout StartTime) }}`, want: "true"},
		{name: "the object is shared", text: `{{ $_ := set .map "k" 1 }}{{ $_ := unset . "n" }}{{ .map.k }}`, want: "1"},
		{name: "defined templates", text: `{{ define "a" }}{{ upper . }}{{ end }}{{ template "a" "x" }}`, want: `"X"`},
		{name: "added functions", text: `{{ Own }}`, options: Options{Functions: Functions{"Own": func() int { return 7 }}}, want: "7"},
		{name: "env from a file", text: `{{ env "SECRET" }}`, options: Options{Host: true}, want: `"set"`},
		{name: "env", text: `{{ env "SECRET" }}`, wantErr: `"env" reads from the host`},
		{name: "nested expandenv", text: `{{ define "a" }}{{ if 0 }}{{ else }}{{ (dict "a" (expandenv "$SECRET")).a }}{{ end }}{{ end }}`, wantErr: "reads from the host"},
		{name: "getHostByName", text: `{{ with "localhost" | getHostByName }}{{ end }}`, wantErr: "reads from the host"},
		{name: "a long action", text: `{{ list (.missing) (3) (.n) (and 1 (printf "%03d-%[1]d" 7)) (html "<") | toJson }}`, want: `[null,3,5,"007-7","\u0026lt;"]`},
		{name: "unknown function", text: "a\n{{ Nope }}", wantErr: `t:2: function "Nope" not defined`},
		{name: "not YAML", text: "a: {{ .text }}", wantErr: "not YAML"},
		{name: "empty documents", text: "---\n# none\n---\na: b\n---\n", want: `{"a":"b"}`},
		{name: "two documents", text: "a: b\n---\nc: d", wantErr: "has 2 documents"},
		{name: "silent loop", text: `{{ range 1000000000000 }}{{ end }}`, wantErr: "ran past the limit"},
		{name: "recursion", text: `{{ define "a" }}{{ template "a" }}{{ end }}{{ template "a" }}`, wantErr: "depth"},
		{name: "long output", text: `{{ range 100 }}{{ repeat 100000 "x" }}{{ end }}`, wantErr: "limit of 3 MiB"},
		{name: "many lines indented", text: `{{ indent 100000 (repeat 100000 "\n") }}`, wantErr: "more than the limit"},
		{name: "many long replacements", text: `{{ $s := repeat 100000 "x" }}{{ replace "x" $s $s }}`, wantErr: "more than the limit"},
		{name: "aliases", text: `[&a {{ repeat 1000000 "x" }}{{ repeat 3000 ", *a" }}]`, wantErr: "aliases expanded"},
		{name: "many items", text: `[{{ repeat 300000 "1," }}]`, wantErr: "limit of 200000 items"},
		{name: "doubling", text: `{{ $s := "x" }}{{ range 60 }}{{ $s = print $s $s }}{{ end }}`, wantErr: "limit of 16 MiB"},
		{name: "a map in itself", text: `{{ $d := dict }}{{ set $d "d" $d }}`, wantErr: "1000 levels"},
		{name: "until", text: `{{ until 100000000000 }}`, wantErr: "asks for more"},
		{name: "seq", text: `{{ seq 0 2 100000000000 }}`, wantErr: "asks for more"},
		{name: "repeat", text: `{{ repeat 100000 (repeat 100000 "x") }}`, wantErr: "asks for more"},
		{name: "YAML's indentation", text: `{{ YAML . 100000000000 }}`, wantErr: "limit of 3 MiB"},
	} {
		t.Run(test.name, func(t *testing.T) {
			data := sample()
			var got []byte
			compiled, err := Compile("t", test.text, test.options)
			if err == nil {
				got, err = compiled.RenderJSON(data, nil)
			}
			if test.wantErr != "" && (err == nil || !strings.Contains(err.Error(), test.wantErr)) {
				t.Errorf("got %.100s, %v; want an error with %q", got, err, test.wantErr)
			}
			if test.wantErr == "" && (err != nil || string(got) != test.want) {
				t.Errorf("got %s, %v; want %s", got, err, test.want)
			}
			if diff := cmp.Diff(sample(), data); diff != "" {
				t.Errorf("the data changed:\n%s", diff)
			}
		})
	}
}

// Unchecked, each of these takes several times the limit in one action.
func TestOneActionHoldsTheMemoryLimit(t *testing.T) {
	const large = `{{ $x := repeat 3000000 "x" }}{{ $y := print $x $x $x $x $x }}`
	for _, text := range []string{
		`{{ cat` + strings.Repeat(" $x", 300) + ` }}`,
		`{{ html` + strings.Repeat(" $x", 300) + ` }}`,
		`{{ list` + strings.Repeat(" (print $x $x)", 150) + ` }}`,
		`{{ printf (repeat 300 "%[1]s") $x }}`,
		`{{ printf (repeat 900 "%1000000d")` + strings.Repeat(" 1", 900) + ` }}`,
		`{{ printf "%1000000d" (until 900) }}`,
		`{{ until 300 | join $x }}`,
		`{{ wrapWith 1 $x (repeat 300 "y") }}`,
		`{{ regexReplaceAll "y" (repeat 300 "y") $x }}`,
		`{{ mustRegexReplaceAll ".+" $x (repeat 300 "$0") }}`,
		`{{ regexFindAll "" $y -1 }}`,
		`{{ regexMatch (repeat 3000 "x{1000}") "" }}`,
		`{{ YAML (until 1000000) }}`,
		`{{ $z := repeat 3000000 "<" }}{{ Quote (print $z $z $z $z $z) }}`,
		`{{ split "" $y }}`,
		`{{ splitList "" $y }}`,
		`{{ $l := until 400000 }}{{ range 900 }}{{ $l = list $l }}{{ end }}{{ toPrettyJson $l }}`,
		`{{ $d := dict }}{{ $l := list` + strings.Repeat(" $d", 300) + ` }}{{ $_ := set $d "k" $x }}{{ $l }}`,
	} {
		compiled, err := Compile("t", large+text, Options{})
		if err != nil {
			t.Fatal(err)
		}
		var before, after runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&before)
		_, err = compiled.Render(nil, nil)
		runtime.ReadMemStats(&after)
		// The heap's address space never shrinks, so its growth is at most that of the peak.
		if grown := int64(after.HeapSys - before.HeapSys); err == nil || !strings.Contains(err.Error(), "limit") || grown > budget.Memory {
			t.Errorf("%.80s: got %.200v after %d MiB; want a limit, within %d MiB", text, err, grown>>20, budget.Memory>>20)
		}
	}
}

func TestQuoteKeepsAnyText(t *testing.T) {
	compiled, err := Compile("t", "{{ Quote . }}", Options{})
	if err != nil {
		t.Fatal(err)
	}
	for _, text := range []string{"", "a\r\n---\nb: <c>", "\x00\x1b\x7f", "a\u0085b\u009f", "\u2028\ufeff\ufffe\uffff", "é😀"} {
		var got string
		data, err := compiled.RenderJSON(text, nil)
		if err == nil {
			err = json.Unmarshal(data, &got)
		}
		if err != nil || got != text {
			t.Errorf("got %q, %v; want %q", got, err, text)
		}
	}
}

func TestFunctionsOfOneRunDoNotOutliveIt(t *testing.T) {
	own := func(text string) Functions { return Functions{"Own": func() string { return text }} }
	compiled, err := Compile("t", "{{ Own }}", Options{Functions: own("compiled")})
	if err != nil {
		t.Fatal(err)
	}
	if got, err := compiled.Render(nil, own("run")); err != nil || string(got) != "run" {
		t.Errorf("got %s, %v; want run", got, err)
	}
	if got, err := compiled.Render(nil, nil); err != nil || string(got) != "compiled" {
		t.Errorf("got %s, %v; want compiled", got, err)
	}
}
