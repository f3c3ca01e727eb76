// Package manpage turns a command's help into manual pages and the command reference. No program links it.
package manpage

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/cobra/doc"
	"github.com/spf13/pflag"

	"github.com/kwokctl/kwokctl/pkg/internal/config/flaggroup"
)

// Write puts a page for root and for each visible command below it into dir.
// It rewrites the commands' help, so they cannot be used afterwards.
func Write(root *cobra.Command, dir, version string) error {
	root.InitDefaultVersionFlag()
	walk(root, describe)
	// cobra would list the flags again, each run into its help, as in --all[=false].
	walk(root, func(command *cobra.Command) {
		command.LocalFlags().VisitAll(func(flag *pflag.Flag) { flag.Hidden = true })
	})
	return doc.GenManTree(root, &doc.GenManHeader{Section: "1", Source: "kwokctl " + version, Manual: "User Commands"}, dir)
}

// walk visits children first, so describe finds their summaries escaped.
func walk(command *cobra.Command, visit func(*cobra.Command)) {
	for _, child := range command.Commands() {
		walk(child, visit)
	}
	visit(command)
}

// describe rewrites a command's help as the Markdown that cobra takes it for.
func describe(command *cobra.Command) {
	command.InitDefaultHelpFlag()
	command.DisableAutoGenTag = true
	command.Long = prose(cmp.Or(command.Long, command.Short))
	for _, group := range append(command.Groups(), &cobra.Group{Title: "Commands"}) {
		var commands strings.Builder
		for _, child := range commandsIn(command, group) {
			fmt.Fprintf(&commands, "**%s**\n: %s\n\n", child.Name(), child.Short)
		}
		command.Long += section(strings.TrimSuffix(group.Title, ":"), commands.String())
	}
	sections := flaggroup.Split(command)
	if sections == nil {
		sections = []flaggroup.Section{{Group: "Options", Flags: command.LocalFlags()}, {Group: "Global options", Flags: command.InheritedFlags()}}
	}
	for _, s := range sections {
		command.Long += section(string(s.Group), strings.Join(formatFlags(s.Flags, "%s\n: %s\n\n"), ""))
	}
	command.Short = escape(command.Short)
	// cobra adds this only while a flag is visible.
	if !command.DisableFlagsInUseLine && !strings.Contains(command.Use, "[flags]") {
		command.Use += " [flags]"
	}
}

// commandsIn returns the visible subcommands in a group.
func commandsIn(command *cobra.Command, group *cobra.Group) []*cobra.Command {
	return slices.DeleteFunc(slices.Clone(command.Commands()), func(child *cobra.Command) bool {
		return !child.IsAvailableCommand() || child.GroupID != group.ID
	})
}

func section(title, body string) string {
	if body == "" {
		return ""
	}
	return "# " + strings.ToUpper(title) + "\n" + body
}

var indented = regexp.MustCompile(`(?m)^[ \t]`)

func prose(text string) string {
	var markdown strings.Builder
	for paragraph := range strings.SplitSeq(text, "\n\n") {
		if indented.MatchString(paragraph) {
			// A table or a command line, whose layout counts.
			fmt.Fprintf(&markdown, "```\n%s\n```\n\n", paragraph)
		} else {
			fmt.Fprintf(&markdown, "%s\n\n", escape(paragraph))
		}
	}
	return markdown.String()
}

// formatFlags formats the name and the usage of each visible flag.
func formatFlags(flags *pflag.FlagSet, format string) (texts []string) {
	flags.VisitAll(func(flag *pflag.Flag) {
		if !flag.Hidden {
			term, usage := describeFlag(flag)
			texts = append(texts, fmt.Sprintf(format, term, usage))
		}
	})
	return texts
}

func describeFlag(flag *pflag.Flag) (term, usage string) {
	term = "**--" + flag.Name + "**"
	if flag.Shorthand != "" {
		term = "**-" + flag.Shorthand + "**, " + term
	}
	value, usage := pflag.UnquoteUsage(flag)
	if value != "" && flag.NoOptDefVal == "" {
		term += " " + escape(value)
	}
	if !slices.Contains([]string{"", "false", "0", "0s", "[]"}, flag.DefValue) {
		usage += " (default " + flag.DefValue + ")"
	}
	return term, escape(usage)
}

var markup = regexp.MustCompile("[\\\\`*_<>[\\]~|&#]")

// escape keeps plain text plain. Markdown would drop <NAME> and the stars of KWOK_*.
func escape(text string) string { return markup.ReplaceAllString(text, `\$0`) }
