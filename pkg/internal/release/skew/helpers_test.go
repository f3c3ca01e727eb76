package skew

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

func testCatalog() Catalog { return NewCatalog("v1.37.2", "v3.7.5") }

func longName(short string) string {
	names := map[string]string{"api": KubeApiserver, "kcm": KubeControllerManager, "sched": KubeScheduler}
	if long, ok := names[short]; ok {
		return long
	}
	return short
}

// ask builds a request from words separated by ";": NAME=CONSTRAINT,
// named:NAME=VERSION, disk:NAME=VERSION (the name "all" is the API server and
// both controllers), disable:NAME, offline, binary (no emulation) and skew.
func ask(t testing.TB, words string) Request {
	t.Helper()
	request := Request{Catalog: testCatalog(), Constraints: map[string]Constraint{}, Emulation: true}
	for word := range strings.SplitSeq(words, ";") {
		word = strings.TrimSpace(word)
		key, value, _ := strings.Cut(word, "=")
		kind, name, _ := strings.Cut(key, ":")
		names := []string{longName(name)}
		if name == "all" {
			names = []string{KubeApiserver, KubeControllerManager, KubeScheduler}
		}
		var programs []Program
		for _, name := range names {
			programs = append(programs, Program{name, ParseReported(value), "/" + kind + "/" + value + "/" + name})
		}
		switch kind {
		case "":
		case "offline":
			request.Offline = true
		case "binary":
			request.Emulation = false
		case "gap":
			request.EmulationGap = func(component string, minor int) string {
				if slices.Contains(names, component) && minorName(component, minor) == value {
					return "a gate"
				}
				return ""
			}
		case "skew":
			request.AllowSkew = true
		case "disable":
			request.Disabled = append(request.Disabled, names...)
		case "named":
			request.Named = append(request.Named, programs...)
		case "disk":
			request.Disk = append(request.Disk, programs...)
		default:
			constraint, err := parse(value)
			if err != nil {
				t.Fatal(err)
			}
			request.Constraints[longName(key)] = constraint
		}
	}
	return request
}

func mustSolve(t testing.TB, words string) Set {
	t.Helper()
	solution, err := Solve(ask(t, words))
	if err != nil {
		t.Fatalf("%s: %v", words, err)
	}
	return solution.Set
}

// wantChoices checks words of the form NAME=VERSION/SOURCE, or NAME=absent.
func wantChoices(t *testing.T, set Set, words string) {
	t.Helper()
	for word := range strings.FieldsSeq(words) {
		name, want, _ := strings.Cut(word, "=")
		got := "absent"
		if choice, ok := set.Get(longName(name)); ok && choice.Version == nil {
			got = "unknown/" + string(choice.Source)
		} else if ok {
			got = fmt.Sprintf("%s/%s", choice.Version, choice.Source)
		}
		if got != want {
			t.Errorf("%s is %s, want %s", name, got, want)
		}
	}
}

// wantText checks that the lines hold want, or that there are none if it is empty.
func wantText(t *testing.T, what string, lines []string, want string) {
	t.Helper()
	got := strings.Join(lines, "\n")
	if !strings.Contains(got, want) || (want == "" && got != "") {
		t.Errorf("%s:\n%s\nwant %q", what, got, want)
	}
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	if err == nil {
		t.Fatalf("no error, want %q", parts)
	}
	for _, part := range parts {
		wantText(t, "error", []string{err.Error() + "\n"}, part)
	}
}
