package cli

import (
	"encoding/json"

	"github.com/spf13/cobra"

	"github.com/kwokctl/kwokctl/pkg/internal/cluster"
	"github.com/kwokctl/kwokctl/pkg/internal/daemon"
	"github.com/kwokctl/kwokctl/pkg/internal/heap"
	"github.com/kwokctl/kwokctl/pkg/internal/state"
)

// daemon is private: only the same binary calls it.
func (a *app) daemon() *cobra.Command {
	return &cobra.Command{
		Use:    cluster.DaemonCommand + " DIRECTORY HANDOVER",
		Hidden: true,
		Args:   argsBetween(2, 2),
		RunE: func(command *cobra.Command, args []string) error {
			options := daemon.Options{Dir: state.Dir(args[0]), Host: a.Host, Log: a.Err}
			if err := json.Unmarshal([]byte(args[1]), &options.Handover); err != nil {
				return err
			}
			if a.getenv("GOGC") == "" {
				heap.Pace()
			}
			return daemon.Run(command.Context(), options)
		},
	}
}
