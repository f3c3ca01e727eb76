package manpage

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/kwokctl/kwokctl/pkg/internal/config/flaggroup"
)

// sharedFlags is how many flags a command must share with an earlier one for a link to replace them.
const sharedFlags = 20

const flagRow = "| %s | %s |\n"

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
		r.addIndex(command)
	}
	for _, child := range command.Commands() {
		if child.IsAvailableCommand() {
			r.add(child)
		}
	}
}

// addIndex links to the subcommands of a command that has groups.
func (r *reference) addIndex(command *cobra.Command) {
	if len(command.Groups()) > 0 {
		r.WriteString("\n| Group | Commands |\n|---|---|\n")
	}
	for _, group := range command.Groups() {
		var links []string
		for _, child := range commandsIn(command, group) {
			links = append(links, leafLinks(child)...)
		}
		fmt.Fprintf(&r.Builder, "| %s | %s |\n", strings.TrimSuffix(group.Title, ":"), strings.Join(links, ", "))
	}
}

// leafLinks links to each command at or below this one that has a section of its own.
func leafLinks(command *cobra.Command) []string {
	if !command.HasAvailableSubCommands() {
		_, name, _ := strings.Cut(command.CommandPath(), " ")
		return []string{link(name, command.CommandPath())}
	}
	var links []string
	for _, child := range commandsIn(command, &cobra.Group{}) {
		links = append(links, leafLinks(child)...)
	}
	return links
}

func link(text, heading string) string {
	return fmt.Sprintf("[%s](#%s)", text, strings.ReplaceAll(heading, " ", "-"))
}

func (r *reference) addFlags(command *cobra.Command) {
	shared := map[string]int{}
	for _, row := range formatFlags(command.LocalFlags(), flagRow) {
		if owner := r.owners[row]; owner != "" {
			shared[owner]++
		}
	}
	for owner, count := range shared {
		if count >= sharedFlags {
			fmt.Fprintf(&r.Builder, "\nIt shares %d flags with %s.\n", count, link(owner, owner))
		}
	}
	sections := flaggroup.Split(command)
	if sections == nil {
		sections = []flaggroup.Section{{Flags: command.LocalFlags()}}
	}
	for _, section := range sections {
		rows := slices.DeleteFunc(formatFlags(section.Flags, flagRow), func(row string) bool { return shared[r.owners[row]] >= sharedFlags })
		if len(rows) == 0 || section.Group == flaggroup.Global {
			continue
		}
		if section.Group != "" {
			fmt.Fprintf(&r.Builder, "\n**%s**\n", section.Group)
		}
		r.WriteString("\n| Flag | Meaning |\n|---|---|\n" + strings.Join(rows, ""))
		for _, row := range rows {
			r.owners[row] = cmp.Or(r.owners[row], command.CommandPath())
		}
	}
}
