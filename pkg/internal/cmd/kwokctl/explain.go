package kwokctl

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/kwokctl/kwokctl/pkg/internal/base/ui"
	"github.com/kwokctl/kwokctl/pkg/internal/cluster/handle"
	"github.com/kwokctl/kwokctl/pkg/internal/cluster/inspect"
)

func (a *app) explain() *cobra.Command {
	command := &cobra.Command{
		Use:     "pod NAME",
		Aliases: []string{"pods", "po"},
		Short:   "Show why a pod was scheduled to its node, or is unschedulable",
		Long: "Show the nodes that each of the scheduler's filters rejected for a pod, and each plugin's scores.\n" +
			"Scores need a cluster that was created with --explain-scheduling.",
		Example: `  kwokctl explain pod web-0 -n demo
  kwokctl explain pod web-0 -o json | jq '.scores[] | select(.node == "node-000042")'`,
		Args: argsBetween(1, 1),
	}
	namespace := command.Flags().StringP("namespace", "n", "default", "Namespace of the pod")
	output := addOutputFlag(command, "text", "json", "yaml")
	command.RunE = a.withCluster(func(command *cobra.Command, c *handle.Cluster, args []string) error {
		name := strings.TrimPrefix(args[0], "pod/") // As `kubectl get -o name` prints it.
		if strings.Contains(name, "/") {
			return fmt.Errorf("%q is not a pod's name: give the name alone, and its namespace with -n", args[0])
		}
		explanation, err := inspect.ExplainPod(command.Context(), c, *namespace, name, a.Filter)
		if err != nil {
			return err
		}
		if output.value != "text" {
			return ui.Encode(a.Out, output.value, explanation)
		}
		return explanation.WriteText(a.Out)
	})
	return group("explain", "Explain the scheduler's decisions", command)
}
