package expression

import (
	"fmt"
	"strings"
)

// guard replaces one of jq's builtins. In its body, the builtin's name still refers to the builtin.
type guard struct{ name, parameters, body string }

// guards cover the builtins that can build, in one step, far more than they are given.
// A guard that another one calls comes first.
func guards() []guard {
	all := []guard{
		{"_checked_paths", "f", "getpath(path(f) | _check_path(.))"},
		{"_assign", "p; x", "_assign(_checked_paths(p); x) | _check_size"},
		{"_modify", "p; f", "_modify(_checked_paths(p); f) | _check_size"},
		{"setpath", "p; v", "setpath(p | _check_path(.); v) | _check_size"},
		{"pick", "f", "pick(_checked_paths(f)) | _check_size"},
		{"fromstream", "f", "fromstream(f | _check_path(.[0]? // null)) | _check_size"},
		// An operator's right side is the outer loop.
		{"_multiply", "l; r", "r as $r | l as $l | _check_product($l; $r) | $l * $r"},
		{"_divide", "l; r", "r as $r | l as $l | _check_pieces($l; $r) | $l / $r"},
		{"split", "$x", "_check_pieces(.; $x) | split($x)"},
		{"explode", "", `_check_pieces(.; "") | explode`},
		{"indices", "$x", `_check_pieces(.; "") | indices($x)`},
		{"join", "$x", "_check_join($x) | join($x)"},
		{"transpose", "", "_check_transpose | transpose"},
		{"fromjson", "", "_check_json | fromjson"},
		{"strftime", "$f", "_check_layout($f) | strftime($f)"},
		{"strflocaltime", "$f", "_check_layout($f) | strflocaltime($f)"},
		{"tojson", "", "_check_encoding | tojson"},
		{"tostring", "", "_check_encoding | tostring"},
		{"format", "$name", "_check_encoding | format($name) | _check_size"},
		{"add", "f", "[f] | _check_size | add"},
		{"walk", "f", "walk(_check_size | f)"},
		{"INDEX", "f", "INDEX(f | _check_size) | _check_size"},
		{"INDEX", "s; f", "INDEX(s; f | _check_size) | _check_size"},
		{"_match", "$re; $flags; $x", "_check_matches($re; $flags) | _match($re; $flags; $x)"},
		{"_splits", "$re; $flags; $x", "_check_matches($re; $flags) | _splits($re; $flags; $x)"},
		{"sub", "$re; s", "_check_replacements($re; s; null) | sub($re; s)"},
		{"sub", "$re; s; $flags", "_check_replacements($re; s; $flags) | sub($re; s; $flags)"},
		{"gsub", "$re; s", `_check_replacements($re; s; "g") | gsub($re; s)`},
		{"gsub", "$re; s; $flags", `_check_replacements($re; s; $flags + "g") | gsub($re; s; $flags)`},
		{"split", "$re; $flags", `_check_matches($re; "g") | split($re; $flags)`},
	}
	for _, name := range []string{"test", "match", "capture"} {
		all = append(all,
			guard{name, "$re", "_check_matches($re; null) | " + name + "($re)"},
			guard{name, "$re; $flags", "_check_matches($re; $flags) | " + name + "($re; $flags)"})
	}
	for _, name := range []string{"scan", "splits"} {
		all = append(all,
			guard{name, "$re", `_check_matches($re; "g") | ` + name + "($re)"},
			guard{name, "$re; $flags", `_check_matches($re; "g") | ` + name + "($re; $flags)"})
	}
	// These write out each copy of a part that their input shares.
	for _, name := range []string{"add", "flatten", "error", "halt_error"} {
		all = append(all, guard{name, "", "_check_size | " + name + " | _check_size"})
	}
	for _, name := range []string{"flatten", "error", "halt_error"} {
		all = append(all, guard{name, "f", "_check_size | " + name + "(f | _check_size) | _check_size"})
	}
	// These collect results, which may all be one large value.
	for _, name := range []string{"map", "map_values", "with_entries", "combinations"} {
		all = append(all, guard{name, "f", name + "(f) | _check_size"})
	}
	return all
}

// replacementsCheck makes the replacements once more, to see their size before they are joined.
const replacementsCheck = `def _check_replacements($re; s; $flags):
	_check_matches($re; $flags) | ([capture($re; $flags) | s] | _check_size) as $checked | .;`

// guardsFor returns the jq definitions that replace the called builtins. Each needs two: jq definitions are
// recursive, so the one with the builtin's name can reach the builtin only through a helper.
func guardsFor(called map[string]bool) string {
	var source strings.Builder
	if called["sub"] || called["gsub"] {
		source.WriteString(replacementsCheck)
	}
	needsPaths := called["_assign"] || called["_modify"] || called["pick"]
	for _, g := range guards() {
		if !called[g.name] && (g.name != "_checked_paths" || !needsPaths) {
			continue
		}
		parameters := ""
		if g.parameters != "" {
			parameters = "(" + g.parameters + ")"
		}
		fmt.Fprintf(&source, "def _guard%[2]s: %[3]s; def %[1]s%[2]s: _guard%[2]s;", g.name, parameters, g.body)
	}
	return source.String()
}
