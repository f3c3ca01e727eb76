package kwokctl

import (
	"encoding/json"

	"github.com/spf13/cobra"

	"github.com/kwokctl/kwokctl/pkg/internal/base/gctune"
	"github.com/kwokctl/kwokctl/pkg/internal/daemon"
	"github.com/kwokctl/kwokctl/pkg/internal/instance/container"
	"github.com/kwokctl/kwokctl/pkg/internal/instance/daemonapi"
	"github.com/kwokctl/kwokctl/pkg/internal/instance/workdir"
)

// daemon is a hidden command that only kwokctl itself runs.
func (a *app) daemon() *cobra.Command {
	return &cobra.Command{
		Use:    daemonapi.DaemonCommand + " DIRECTORY HANDOVER [PORTS]",
		Hidden: true,
		Args:   argsBetween(2, 3),
		RunE: func(command *cobra.Command, args []string) error {
			options := daemon.Options{Dir: workdir.Dir(args[0]), Host: a.Host, NewRunner: a.NewRunner, Log: a.Err}
			if err := json.Unmarshal([]byte(args[1]), &options.Handover); err != nil {
				return err
			}
			if a.getenv("GOGC") == "" {
				gctune.Pace()
			}
			if len(args) == 2 {
				return daemon.Run(command.Context(), options)
			}
			var chosen container.Ports
			if err := json.Unmarshal([]byte(args[2]), &chosen); err != nil {
				return err
			}
			return daemon.RunInContainer(command.Context(), options, chosen, a.In)
		},
	}
}

// recoverCluster is a hidden command that runs when a daemon has crashed.
func (a *app) recoverCluster() *cobra.Command {
	return &cobra.Command{
		Use:    daemonapi.RecoverCommand + " DIRECTORY",
		Hidden: true,
		Args:   argsBetween(1, 1),
		RunE: func(command *cobra.Command, args []string) error {
			dir := workdir.Dir(args[0])
			a.manager.WorkDir = dir.WorkDir()
			return a.manager.Recover(command.Context(), dir)
		},
	}
}
