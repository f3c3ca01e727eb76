package manpage

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"github.com/kwokctl/kwokctl/pkg/internal/config/flaggroup"
)

// pages gives the roff of each page of a tree with the one command, less its zero-width escapes.
func pages(t *testing.T, command *cobra.Command) map[string]string {
	t.Helper()
	run := func(*cobra.Command, []string) {}
	root := &cobra.Command{Use: "tool", Short: "Do things", Version: "v1.2.3"}
	root.PersistentFlags().String("name", "", "Or $TOOL_NAME")
	command.Run = run
	root.AddCommand(command, &cobra.Command{Use: "daemon", Hidden: true, Run: run})
	dir := t.TempDir()
	if err := Write(root, dir, "v1.2.3"); err != nil {
		t.Fatal(err)
	}
	files, err := os.ReadDir(dir)
	if err != nil {
		t.Fatal(err)
	}
	all := map[string]string{}
	for _, file := range files {
		data, err := os.ReadFile(filepath.Join(dir, file.Name()))
		if err != nil {
			t.Fatal(err)
		}
		all[file.Name()] = strings.ReplaceAll(string(data), `\&`, "")
	}
	return all
}

func TestEachVisibleCommandHasAPage(t *testing.T) {
	all := pages(t, &cobra.Command{Use: "create", Short: "Make one"})
	for name, wants := range map[string][]string{
		"tool.1":        {`.TH "TOOL" "1"`, `"kwokctl v1.2.3"`, "--version", ".SH COMMANDS", "Make one", "tool-create(1)"},
		"tool-create.1": {"tool-create - Make one", "tool create [flags]", "Or $TOOL_NAME", "tool(1)"},
	} {
		if slices.ContainsFunc(wants, func(want string) bool { return !strings.Contains(all[name], want) }) {
			t.Errorf("want %q in %s:\n%s", wants, name, all[name])
		}
	}
	if len(all) != 2 {
		t.Errorf("there are %d pages, want none for the hidden command", len(all))
	}
}

func TestHelpIsNotReadAsMarkdown(t *testing.T) {
	for name, text := range map[string]string{
		"stars":       "Reads KWOK_* and *.yaml or *.json",
		"brackets":    "Takes <NAME> or [a](b), where a|b & c",
		"underscores": "Skips _old_ files in ~/.kwok",
	} {
		t.Run(name, func(t *testing.T) {
			command := &cobra.Command{Use: "create", Short: text, Long: text}
			command.Flags().Bool("all", false, text)
			if page := pages(t, command)["tool-create.1"]; strings.Count(page, text) != 3 {
				t.Errorf("want %q as the summary, the description and the flag's help:\n%s", text, page)
			}
		})
	}
}

func TestTablesKeepTheirLayout(t *testing.T) {
	const table = "  crash   Exits with *\n  oom     The same"
	page := pages(t, &cobra.Command{Use: "fault", Long: "The types of `tool_x`:\n\n" + table})["tool-fault.1"]
	if !regexp.MustCompile("(?s)The types of `tool_x`:.*\n[.]EX\n" + regexp.QuoteMeta(table) + "\n[.]EE").MatchString(page) {
		t.Errorf("want the table as an unfilled block:\n%s", page)
	}
}

func TestEachFlagIsListedOnce(t *testing.T) {
	command := &cobra.Command{Use: "create"}
	command.Flags().Bool("all", false, "Take all")
	command.Flags().StringP("config", "c", "a.yaml", "Read this `path`")
	command.Flags().Int("secret", 0, "Not for users")
	command.Flags().Lookup("secret").Hidden = true
	page := pages(t, command)["tool-create.1"]
	for text, want := range map[string]int{
		".TP\n\\fB--all\\fP\nTake all\n":                                            1,
		".TP\n\\fB-c\\fP, \\fB--config\\fP path\nRead this path (default a.yaml)\n": 1,
		"--all": 1, "--name": 1, "--help": 1, "--secret": 0,
	} {
		if got := strings.Count(page, text); got != want {
			t.Errorf("%q is there %d times, want %d:\n%s", text, got, want, page)
		}
	}
}

func TestReferenceShowsGroups(t *testing.T) {
	root := &cobra.Command{Use: "tool"}
	root.AddGroup(&cobra.Group{ID: "clusters", Title: "Cluster Commands:"})
	create := &cobra.Command{Use: "create", GroupID: "clusters", Run: func(*cobra.Command, []string) {}}
	root.AddCommand(create)
	for name, group := range map[string]flaggroup.Group{"nodes": flaggroup.Common, "legacy": flaggroup.Compatibility, "all": ""} {
		create.Flags().Bool(name, false, "")
		group.Add(create.Flags().Lookup(name))
	}
	const want = `(?s)\| Cluster Commands \| \[create\]\(#tool-create\).*Common Flags.*--nodes.*General Flags.*--all.*Compatibility Flags.*--legacy`
	if page := Reference(root); !regexp.MustCompile(want).MatchString(page) {
		t.Errorf("want the groups in their order:\n%s", page)
	}
}
