package expression

import (
	"errors"
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/itchyny/gojq"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kwokctl/kwokctl/pkg/internal/kinds/expr/budget"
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

// allocated is all that a run takes from the heap, also what it frees again.
func allocated(run func()) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	run()
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}

// Unchecked, each of these takes several times the limit in one step.
func TestOneStepOfJQHoldsTheMemoryLimit(t *testing.T) {
	const large = `("x" * 1e7) as $x | `
	for _, source := range []string{
		`"x" * 1e9`, `1e9 * "x"`, `"x" | . *= 1e9`, `def size: 1e9; "x" * size`, `_multiply("x"; 1e9)`,
		`.[5e7] = 1`, `.a[5e7] |= 1`, `.[5e7] += 1`, `.[5e7] //= 1`, `setpath([5e7]; 1)`, `pick(.[5e7])`, `fromstream([[5e7], 1])`,
		`[[range(8000)], (range(8000) | [])] | transpose`,
		`"x" * 16e6 | explode`, `"x" * 16e6 | split("")`, `"x" * 16e6 | . / ""`, `"x" * 16e6 | . /= ""`, `"x" * 16e6 | indices("x")`,
		`"x" * 2e6 | [match(""; "g")]`, `"x" * 2e6 | [match(["(x)", "g"])]`, `"x" * 2e6 | [scan("x")]`, `"x" * 8e6 | [splits("x")]`,
		`"x" * 8e6 | split("x"; null)`, `"x" * 4e6 | gsub("x"; "")`, `"x" | test("x{1000}" * 3000)`,
		`"\u0001" * 16e6 | tojson`, `["\u0001" * 16e6] | "\(.)"`, `"\"" * 16e6 | @html`,
		`"[" + "{\"a\":0}," * 2e6 + "0]" | fromjson`, `0 | strftime("%1000Y" * 1e6)`,
		large + `[range(80)] | join($x)`, large + `[range(80)] | map($x) | add`, large + `add(range(80) | $x)`,
		large + `[range(80)] | map_values($x) | tojson`, large + `[range(80)] | walk(if type == "array" then @csv else $x end)`,
		large + `[[range(80)]] | (.[0][], .[0]) |= if type == "array" then "\(.)" else $x end`,
		large + `"y" * 80 | gsub("y"; $x)`, large + `[$x] | combinations(80) | tostring`, large + `"` + strings.Repeat(`\($x)`, 80) + `"`,
	} {
		program, err := CompileJQ(source)
		if err != nil {
			t.Fatalf("%s: %v", source, err)
		}
		used := allocated(func() { _, err = program.Run(nil) })
		if !errors.Is(err, ErrLimit) || used > budget.Memory {
			t.Errorf("%.80s: got %.200v after %d MiB; want a limit, within %d MiB", source, err, used>>20, budget.Memory>>20)
		}
	}
}

func TestChecksDoNotChangeResults(t *testing.T) {
	input := map[string]any{"a": []any{1, 2, []any{3}}, "s": "a,B,c", "o": map[string]any{"k": nil, "n": 2}}
	results := func(code *gojq.Code) (all []string) {
		for iter := code.Run(input); ; {
			result, more := iter.Next()
			if !more {
				return all
			}
			all = append(all, fmt.Sprint(result))
			if _, failed := result.(error); failed {
				return all
			}
		}
	}
	for _, source := range []string{
		`(1, 2) * (3, 4), (8, 6) / (2, 1), .s * 2, .s * 0, .s * -1, .s / ",", .o * {z: 1}`, `.s * .s`, `1 / 0`,
		`.a[5] = (1, 2), .a[-1] |= empty, .a[1:] = [9], .o.n *= 3, .o.n /= 2, .o.k //= 1, .o.n -= 1, .o.n %= 2, (.a[]?, .x.y) = 0`,
		`(.. | numbers) |= . + 1, del(.a[0, 2]), pick(.o.n, .a[1]), setpath(["a", 0], ["z"]; 1, 2), fromstream(tostream)`, `.s[0] = 1`,
		`path(.a[0:2 * 1][] | select(. * 2 > 2)), [paths], path(first(.a[]))`, `path(.a | map(.))`,
		`"\(1, 2)-\("x", "y")", "\(.a)", @json "<\(.s)>", @base64 "\("a")", @uri, @text, (.a[:2] | @csv, @sh[0:1]), {"k\(1)": 2}, .["\("s")"], ."\("s")"`, `@nothing`,
		`.s | split(","), split(",b"; "i"), explode, indices(","), [splits(",")], [scan("[a-z]")], test("b"; "i"), test(["b", "i"]), capture("(?<x>B)")`,
		`.s | sub("(?<l>[a-z])"; "<\(.l)>"), gsub(","; "1", "2"), gsub("b"; "-"; "i"), [match(","; "g").offset]`, `.s | test("(")`, `.a | gsub("a"; "b")`,
		`.a | flatten, flatten(0), tojson, (tojson | fromjson), (.[:2] | add, join("-"), add(.[] * 2), map(. + 1), [combinations(2)]?), walk(numbers += 1)`,
		`.o | with_entries(.value = 1), map_values(1), INDEX(.[]; .), ([[1], [2, 3]] | transpose), (0 | strftime("%Y"))`,
		`try error({a: 1}) catch .a, (try (.o | error) catch .n), .s | format("json")`,
		`def map(f): "own"; def _check_size: 7; map(.), [1], (def add: 1; add)`,
	} {
		plain, err := gojq.Parse(source)
		if err != nil {
			t.Fatalf("%s: %v", source, err)
		}
		want, err := gojq.Compile(plain)
		if err != nil {
			t.Fatalf("%s: %v", source, err)
		}
		got, err := CompileJQ(source)
		if err != nil {
			t.Fatalf("%s: %v", source, err)
		}
		if diff := cmp.Diff(results(want), results(got.code)); diff != "" {
			t.Errorf("%s:\n%s", source, diff)
		}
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
