package expression

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

func widget() *unstructured.Unstructured {
	return &unstructured.Unstructured{Object: map[string]any{"n": int64(9007199254740993), "f": 1.5, "list": []any{int64(1), nil, "x"}}}
}

func TestJQ(t *testing.T) {
	t.Setenv("SECRET", "set")
	for _, test := range []struct{ program, want, wantErr string }{
		{program: ".n, .f", want: "[9007199254740993 1.5]"},
		{program: ".list.[]", want: "[1 x]"},
		{program: ".list[0] + 1", want: "[2]"},
		{program: "env.SECRET, $ENV.SECRET", want: "[]"},
		{program: ".f, .missing[]", wantErr: "cannot iterate"},
		// These pass through the size checks.
		{program: `def twice: . * 2; .list[0] |= twice | .f += 1 | [.list[0], .f]`, want: "[[2 2.5]]"},
		{program: `{a: .f, ("b" + "c"): [1, 2][1]} | .a, .bc`, want: "[1.5 2]"},
		{program: `del(.list[0 + 1]) | .list`, want: "[[1 x]]"},
		{program: `. as {list: [$first]} | "\($first + 1)", -[3][0]`, want: "[2 -3]"},
		{program: `path(.list[1 * 2])`, want: "[[list 2]]"},
		{program: " ", wantErr: "empty"},
		{program: ".a |", wantErr: "jq: unexpected EOF"},
		{program: "input", wantErr: "not allowed"},
		{program: `import "m" as m; [1]`, wantErr: "cannot load module"},
		{program: strings.Repeat(".a", 40_000), wantErr: "64 KiB"},
	} {
		t.Run(fmt.Sprintf("%.40s", test.program), func(t *testing.T) {
			source := widget()
			input, err := JSON(source)
			if err != nil {
				t.Fatal(err)
			}
			var results []any
			program, err := CompileJQ(test.program)
			if err == nil {
				results, err = program.Run(input)
			}
			checkResult(t, fmt.Sprint(results), err, test.want, test.wantErr)
			if fresh, _ := JSON(widget()); !cmp.Equal(fresh, input) || !cmp.Equal(widget(), source) {
				t.Errorf("the input was changed to %v and %v", input, source)
			}
		})
	}
}

func checkResult(t *testing.T, got string, err error, want, wantErr string) {
	t.Helper()
	if wantErr != "" && (err == nil || !strings.Contains(err.Error(), wantErr)) {
		t.Errorf("got %s, %v; want an error with %q", got, err, wantErr)
	}
	if wantErr == "" && (err != nil || got != want) {
		t.Errorf("got %s, %v; want %s", got, err, want)
	}
}

func TestJQIsStopped(t *testing.T) {
	for _, source := range []string{
		"def f: f; f",
		"try last(repeat(1)) catch 0",
		"range(20000)",
		`reduce range(60) as $i ("x"; . + .)`,
		"reduce range(60) as $i (1; [., .]) | tojson",
		"reduce range(60) as $i ({}; .a = . | .b = .) | . == .",
		"reduce range(5000) as $i (1; {a: .})",
	} {
		program, err := CompileJQ(source)
		if err != nil {
			t.Fatal(err)
		}
		if _, err := program.Run(nil); !errors.Is(err, ErrLimit) {
			t.Errorf("%s: got %v; want a limit", source, err)
		}
	}
}
