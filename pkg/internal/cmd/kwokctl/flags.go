package kwokctl

import (
	"fmt"
	"log/slog"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/kwokctl/kwokctl/pkg/internal/config"
)

// levelFlag reads slog's level names, and plain numbers.
type levelFlag slog.Level

func (l *levelFlag) String() string { return slog.Level(*l).String() }

func (*levelFlag) Type() string { return "level" }

func (l *levelFlag) Set(text string) error {
	level, err := config.ParseLevel(text)
	*l = levelFlag(level)
	return err
}

// choice is a flag that takes one of a few words.
type choice struct {
	value   string
	allowed []string
}

func (c *choice) String() string { return c.value }

func (*choice) Type() string { return "string" }

func (c *choice) Set(text string) error {
	if !slices.Contains(c.allowed, text) {
		return fmt.Errorf("use one of %s", strings.Join(c.allowed, ", "))
	}
	c.value = text
	return nil
}

// addOutputFlag adds -o. The first format is the default.
func addOutputFlag(command *cobra.Command, formats ...string) *choice {
	output := &choice{value: formats[0], allowed: formats}
	command.Flags().VarP(output, "output", "o", "Output format: "+strings.Join(formats, ", "))
	_ = command.RegisterFlagCompletionFunc("output", cobra.FixedCompletions(formats, cobra.ShellCompDirectiveNoFileComp))
	return output
}
