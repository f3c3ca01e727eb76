package kwokctl

import (
	"fmt"

	"github.com/spf13/cobra"
)

// unsupported stands for a command of kwok that this release lacks, and fails with a message that names
// it.
func unsupported(name, remedy string) *cobra.Command {
	return &cobra.Command{
		Use:                name,
		Hidden:             true,
		DisableFlagParsing: true,
		RunE: func(command *cobra.Command, _ []string) error {
			return fmt.Errorf("this release does not support `%s`; %s", command.CommandPath(), remedy)
		},
	}
}

func addUnsupported(root *cobra.Command) {
	const direct = "`kwokctl kubectl` edits objects, and `kwokctl etcdctl` etcd's keys"
	root.AddCommand(unsupported("kectl", direct), unsupported("hack", direct))
}
