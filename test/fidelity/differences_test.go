//go:build e2e && linux

package fidelity

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// difference is an entry of differences.yaml.
type difference struct {
	// Says is its row in docs/internals/fidelity.md.
	Says string `json:"says"`
	// Matches are patterns for "SCENARIO | LINE". Each must match in a run of all scenarios.
	Matches []string `json:"matches"`
}

type differenceLists struct {
	Strict []difference `json:"strict"`
	// Default has those that the default fidelity has besides.
	Default []difference `json:"default"`
}

// knownDifferences are the patterns that apply to one fidelity.
type knownDifferences struct {
	patterns []*regexp.Regexp
	// own is where those of its own list begin.
	own int
}

func readDifferences(t *testing.T, fidelity string) *knownDifferences {
	lists, known := readYAML[differenceLists](t, "differences.yaml"), &knownDifferences{}
	add := func(list []difference) {
		known.own = len(known.patterns)
		for _, d := range list {
			for _, pattern := range d.Matches {
				known.patterns = append(known.patterns, regexp.MustCompile(pattern))
			}
		}
	}
	if add(lists.Strict); fidelity != "strict" {
		add(lists.Default)
	}
	return known
}

// find returns the index of the first pattern that explains a line, or -1.
func (k *knownDifferences) find(scenario, line string) int {
	if strings.HasPrefix(line, notShown) {
		return -1
	}
	text := scenario + " | " + line
	return slices.IndexFunc(k.patterns, func(pattern *regexp.Regexp) bool { return pattern.MatchString(text) })
}

func TestTheManualListsTheDifferences(t *testing.T) {
	text, err := os.ReadFile("../../docs/internals/fidelity.md")
	if err != nil {
		t.Fatal(err)
	}
	lists := readYAML[differenceLists](t, "differences.yaml")
	for heading, list := range map[string][]difference{"### Differences with `strict`": lists.Strict, "### More differences by default": lists.Default} {
		want := heading + "\n\n"
		for _, d := range list {
			want += "- " + d.Says + "\n"
		}
		if words := func(text string) string { return strings.Join(strings.Fields(text), " ") }; !strings.Contains(words(string(text)), words(want)+" #") {
			t.Errorf("the manual lacks this section, or has more in it:\n%s", want)
		}
	}
}
