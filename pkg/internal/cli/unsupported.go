package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"
)

// addUnsupported lets kwok's commands that this release lacks say so by name.
func addUnsupported(root *cobra.Command) {
	for _, path := range []string{"config", "snapshot", "port-forward", "etcdctl", "kectl", "get artifacts"} {
		words := strings.Fields(path)
		parent, _, _ := root.Find(words[:len(words)-1])
		parent.AddCommand(&cobra.Command{
			Use:                words[len(words)-1],
			Hidden:             true,
			DisableFlagParsing: true,
			RunE: func(command *cobra.Command, _ []string) error {
				return fmt.Errorf("this release does not support `%s`; `kwokctl --help` lists what it has", command.CommandPath())
			},
		})
	}
}
