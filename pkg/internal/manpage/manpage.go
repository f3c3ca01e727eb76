// Package manpage turns a command's help into manual pages. No program links it.
package manpage

import (
	"regexp"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/cobra/doc"
	"github.com/spf13/pflag"
)

// Write puts a page for root and for each visible command below it into dir.
// It changes their help texts.
func Write(root *cobra.Command, dir, version string) error {
	root.InitDefaultVersionFlag()
	escapeHelp(root, map[*pflag.Flag]bool{})
	return doc.GenManTree(root, &doc.GenManHeader{Section: "1", Source: "kwokctl " + version, Manual: "User Commands"}, dir)
}

// escapeHelp keeps plain text plain. cobra reads it as Markdown, which would drop <NAME> and the stars of KWOK_*.
func escapeHelp(command *cobra.Command, escaped map[*pflag.Flag]bool) {
	command.DisableAutoGenTag = true
	command.Short = escape(command.Short)
	paragraphs := strings.Split(command.Long, "\n\n")
	for i, paragraph := range paragraphs {
		if indented.MatchString(paragraph) {
			// A table or a command line, whose layout counts.
			paragraphs[i] = "```\n" + paragraph + "\n```"
		} else {
			paragraphs[i] = escape(paragraph)
		}
	}
	command.Long = strings.Join(paragraphs, "\n\n")
	command.LocalFlags().VisitAll(func(flag *pflag.Flag) {
		// Commands may share a flag.
		if !escaped[flag] {
			_, usage := pflag.UnquoteUsage(flag)
			flag.Usage, escaped[flag] = escape(usage), true
		}
	})
	for _, child := range command.Commands() {
		escapeHelp(child, escaped)
	}
}

var (
	markup   = regexp.MustCompile("[\\\\`*_<>[\\]~|&#]")
	indented = regexp.MustCompile(`(?m)^[ \t]`)
)

func escape(text string) string { return markup.ReplaceAllString(text, `\$0`) }
