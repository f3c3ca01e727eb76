package manpage

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// sharedFlags is how many flags a command must share with an earlier one for a link to stand for them.
const sharedFlags = 20

// Reference is one Markdown page of all visible commands of some programs.
func Reference(programs ...*cobra.Command) string {
	page := reference{owners: map[string]string{}}
	page.WriteString("# Command reference\n\n`make generate` writes this page from the programs' `--help`.\n")
	for _, root := range programs {
		page.add(root)
	}
	return page.String()
}

type reference struct {
	strings.Builder
	// owners has the first command to list a flag, by that flag's row.
	owners map[string]string
}

func (r *reference) add(command *cobra.Command) {
	if !command.HasParent() || !command.HasAvailableSubCommands() {
		fmt.Fprintf(&r.Builder, "\n## %s\n\n```\n%s\n\nUsage:\n  %s\n", command.CommandPath(), strings.TrimSpace(cmp.Or(command.Long, command.Short)), command.UseLine())
		if command.HasExample() {
			fmt.Fprintf(&r.Builder, "\nExamples:\n%s\n", command.Example)
		}
		r.WriteString("```\n")
		r.addFlags(command)
	}
	for _, child := range command.Commands() {
		if child.IsAvailableCommand() {
			r.add(child)
		}
	}
}

func (r *reference) addFlags(command *cobra.Command) {
	var rows []string
	shared := map[string]int{}
	command.LocalFlags().VisitAll(func(flag *pflag.Flag) {
		if !flag.Hidden {
			term, usage := describeFlag(flag)
			row := fmt.Sprintf("| %s | %s |\n", term, usage)
			rows = append(rows, row)
			shared[r.owners[row]]++
		}
	})
	delete(shared, "")
	for owner, count := range shared {
		if count >= sharedFlags {
			fmt.Fprintf(&r.Builder, "\nIt shares %d flags with [%s](#%s).\n", count, owner, strings.ReplaceAll(owner, " ", "-"))
			rows = slices.DeleteFunc(rows, func(row string) bool { return r.owners[row] == owner })
		}
	}
	if len(rows) > 0 {
		r.WriteString("\n| Flag | Meaning |\n|---|---|\n" + strings.Join(rows, ""))
	}
	for _, row := range rows {
		r.owners[row] = cmp.Or(r.owners[row], command.CommandPath())
	}
}
