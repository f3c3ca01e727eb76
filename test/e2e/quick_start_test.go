//go:build e2e

package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/kwokctl/kwokctl/internal/testutil"
)

func TestQuickStart(t *testing.T) {
	t.Parallel()
	followPage(t, newSandbox(t), "../../docs/start/quick-start.md")
}

func TestReadmeExample(t *testing.T) {
	t.Parallel()
	// The example begins after `make cluster`.
	followPage(t, newCluster(t, "--nodes", "3").sandbox, "../../README.md")
}

// followPage runs each "$ kwokctl ..." line in the page's console blocks. The command must print the lines
// that the page shows below it, and fail only if one of those is an error.
func followPage(t *testing.T, s sandbox, page string) {
	t.Helper()
	text := string(testutil.Must(os.ReadFile(page))(t))
	for _, block := range regexp.MustCompile("(?s)```console(\n.*?)\n```").FindAllStringSubmatch(text, -1) {
		for _, step := range strings.Split(block[1], "\n$ ")[1:] {
			lines := strings.Split(step, "\n")
			command, shown := lines[0], lines[1:]
			args := strings.Fields(command)
			if filepath.Base(args[0]) != "kwokctl" {
				t.Fatalf("%s: want a kwokctl command, got %q", page, command)
			}
			var output []byte
			var err error
			matches := func() bool {
				output, err = s.command(t.Context(), args[1:]...).CombinedOutput()
				return (err != nil) == strings.Contains(step, "\nError: ") && hasLines(string(output), shown)
			}
			// On a busy machine, the page's short timeout can pass before the cause shows.
			if matches() || args[1] == "wait" && poll(matches) {
				continue
			}
			t.Fatalf("%s shows:\n$ %s\nbut the command gave the error %v and printed:\n%s", page, step, err, output)
		}
	}
	// This also fails if the page's commands were not found.
	if _, err := os.Stat(filepath.Join(string(s), "report.html")); err != nil {
		t.Errorf("%s gave no report: %v", page, err)
	}
}

// hasLines reports whether the output has each wanted line, ignoring ages and the widths of columns.
func hasLines(output string, want []string) bool {
	variable := regexp.MustCompile(`(?: +(?:\d+[ms])+\b)? +`)
	got := strings.Split(variable.ReplaceAllString(output, " "), "\n")
	return !slices.ContainsFunc(want, func(line string) bool { return !slices.Contains(got, variable.ReplaceAllString(line, " ")) })
}
