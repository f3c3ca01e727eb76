package kwokctl

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/kwokctl/kwokctl/pkg/internal/base/ui"
	"github.com/kwokctl/kwokctl/pkg/internal/config"
	"github.com/kwokctl/kwokctl/pkg/internal/config/load"
	"github.com/kwokctl/kwokctl/pkg/internal/kinds/kwokkind"
)

// guideEntry is a command, one of its flags, or a Variable, Component or Kind of a name.
type guideEntry struct{ where, name string }

// guide gives the verdict on each entry of the table in docs/reference/kwok.md.
type guide map[guideEntry]string

func readGuide(t *testing.T) guide {
	t.Helper()
	data, err := os.ReadFile("../../../../docs/reference/kwok.md")
	if err != nil {
		t.Fatal(err)
	}
	_, table, _ := strings.Cut(string(data), "| How, or what to use |\n|---|---|---|---|\n")
	table, _, _ = strings.Cut(table, "\n\n")
	items := func(cell string) []string {
		return strings.Split(strings.ReplaceAll(strings.TrimSpace(cell), "`", ""), ", ")
	}
	entries := guide{}
	for row := range strings.SplitSeq(table, "\n") {
		cells := strings.Split(row, "|")
		if len(cells) != 6 {
			t.Fatalf("want four cells in %q", row)
		}
		verdict, explained := strings.TrimSpace(cells[3]), strings.TrimSpace(cells[4]) != ""
		if !slices.Contains([]string{"same", "new"}, verdict) && (!slices.Contains([]string{"different", "absent"}, verdict) || !explained) {
			t.Errorf("want same, new, different and how, or absent and what to use, in %q", row)
		}
		for _, where := range items(cells[1]) {
			for _, name := range items(cells[2]) {
				if entries[guideEntry{where, name}] != "" {
					t.Errorf("%s %s has two rows", where, name)
				}
				entries[guideEntry{where, name}] = verdict
			}
		}
	}
	return entries
}

func (g guide) mustList(t *testing.T, where, name string) {
	t.Helper()
	if g[guideEntry{where, name}] == "" {
		t.Errorf("docs/reference/kwok.md lacks a row for %s %s", where, name)
	}
}

// commandsByPath returns the root as kwokctl, and every command that holds no others.
func commandsByPath(t *testing.T) map[string]*cobra.Command {
	t.Helper()
	root, err := NewRoot(Dependencies{Environ: []string{"HOME=" + t.TempDir()}})
	if err != nil {
		t.Fatal(err)
	}
	root.InitDefaultHelpCmd()
	root.InitDefaultHelpFlag()
	root.InitDefaultVersionFlag()
	commands := map[string]*cobra.Command{root.Name(): root}
	for queue := slices.Clone(root.Commands()); len(queue) > 0; queue = queue[1:] {
		if queue = append(queue, queue[0].Commands()...); !queue[0].HasSubCommands() {
			commands[strings.TrimPrefix(queue[0].CommandPath(), "kwokctl ")] = queue[0]
		}
	}
	return commands
}

// optionVariables are those that loading the configuration asks for.
func optionVariables(t *testing.T) []string {
	t.Helper()
	var names []string
	if _, err := load.Cluster(config.Sources{Getenv: func(name string) string { names = append(names, name); return "" }}, nil); err != nil {
		t.Fatal(err)
	}
	return names
}

func TestGuideListsEverything(t *testing.T) {
	entries, commands := readGuide(t), commandsByPath(t)
	for path, command := range commands {
		if path == "daemon" || path == "recover" {
			continue // Only kwokctl calls it.
		}
		if command.HasParent() {
			entries.mustList(t, path, "")
		}
		if entries[guideEntry{path, ""}] == "new" || strings.HasPrefix(path, "completion ") {
			continue
		}
		command.LocalFlags().VisitAll(func(flag *pflag.Flag) {
			if path == "get artifacts" && entries[guideEntry{"create cluster", "--" + flag.Name}] != "" {
				return
			}
			if entries.mustList(t, path, "--"+flag.Name); flag.Shorthand != "" {
				entries.mustList(t, path, "-"+flag.Shorthand)
			}
		})
	}
	for _, name := range optionVariables(t) {
		entries.mustList(t, "Variable", name)
	}
	for _, name := range kwokkind.Names() {
		entries.mustList(t, "Kind", name)
	}
}

func TestGuideIsTrue(t *testing.T) {
	entries, commands, variables := readGuide(t), commandsByPath(t), optionVariables(t)
	t.Chdir(t.TempDir())
	for entry, verdict := range entries {
		t.Run(entry.where+" "+entry.name, func(t *testing.T) {
			// Standard input is broken unless it holds a kind, so no run gets past reading the configuration.
			const create = "create cluster --dry-run --config - "
			var answer string
			switch command := commands[entry.where]; {
			case entry.where == "Kind":
				answer = answerTo(t, "config view --config -", "kind: "+entry.name)
			case entry.where == "Component":
				answer = answerTo(t, create+"--enable "+entry.name, "[")
			case entry.where == "Variable" && slices.Contains(variables, entry.name):
				answer = answerTo(t, create, "[", entry.name+"=1")
			case entry.where == "Variable":
				if answer = answerTo(t, "create cluster --dry-run", "", entry.name+"=probe"); !strings.Contains(answer, "probe") {
					t.Errorf("it has no effect on:\n%s", answer)
				}
			case command == nil || entry.name != "" && lookUpFlag(command, entry.name) == nil:
				t.Fatal("it does not exist")
			case entry.where == "create cluster" && entry.name != "":
				answer = answerTo(t, create+entry.name+"=1", "[")
			case entry.name == "" && command.Hidden:
				answer = answerTo(t, entry.where+" --path file", "")
			case entry.name != "" && lookUpFlag(command, entry.name).Hidden:
				answer = answerTo(t, entry.where+" "+entry.name+"=1", "")
			}
			name := regexp.QuoteMeta(entry.name)
			if name == "" {
				name = entry.where
			}
			refused := regexp.MustCompile(name + `"?: this release does not support it|this release does not support (.kwokctl )?` + name).MatchString(answer)
			if refused != (verdict == "absent") || strings.Contains(answer, "unknown kind \""+entry.name) || strings.Contains(answer, "unknown component \""+entry.name) {
				t.Errorf("docs/reference/kwok.md says %s, but the answer is:\n%s", verdict, answer)
			}
		})
	}
}

func lookUpFlag(command *cobra.Command, spelling string) *pflag.Flag {
	if name, isLong := strings.CutPrefix(spelling, "--"); isLong {
		return command.LocalFlags().Lookup(name)
	}
	return command.LocalFlags().ShorthandLookup(strings.TrimPrefix(spelling, "-"))
}

// answerTo returns all that a command line prints, and its error.
func answerTo(t *testing.T, line, stdin string, variables ...string) string {
	t.Helper()
	var out strings.Builder
	err := Execute(t.Context(), strings.Fields(line), Dependencies{
		Streams: ui.Streams{In: strings.NewReader(stdin), Out: &out, Err: &out},
		Environ: append([]string{"HOME=" + t.TempDir()}, variables...),
	})
	return fmt.Sprintln(out.String(), err)
}
