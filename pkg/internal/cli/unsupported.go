package cli

import (
	"fmt"

	"github.com/spf13/cobra"
)

// addUnsupported lets kwok's commands that this release lacks say so by name.
func addUnsupported(root *cobra.Command) {
	for _, name := range []string{"config", "port-forward", "kectl"} {
		root.AddCommand(&cobra.Command{
			Use:                name,
			Hidden:             true,
			DisableFlagParsing: true,
			RunE: func(command *cobra.Command, _ []string) error {
				return fmt.Errorf("this release does not support `%s`; `kwokctl --help` lists what it has", command.CommandPath())
			},
		})
	}
}
