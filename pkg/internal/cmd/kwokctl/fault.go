package kwokctl

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"path"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/kwokctl/kwokctl/pkg/internal/base/ui"
	"github.com/kwokctl/kwokctl/pkg/internal/cluster/faults"
	"github.com/kwokctl/kwokctl/pkg/internal/cluster/handle"
	"github.com/kwokctl/kwokctl/pkg/internal/kinds/fault"
	"github.com/kwokctl/kwokctl/pkg/internal/ops/inject"
)

func (a *app) fault() *cobra.Command {
	nodes := a.setFault(inject.Nodes())
	nodes.Long = `Inject a fault into nodes. It is stored on them as an annotation and lasts until it is cleared or --for has passed.
` + fault.NodeHelp()
	nodes.Example = `  kwokctl fault node node-000001 --type not-ready --for 1m
  kwokctl fault node -l topology.kubernetes.io/zone=a --type outage
  kwokctl fault node --all --percent 10 --seed 1 --type reboot`
	pods := a.setFault(inject.Pods())
	pods.Long = `Inject a fault into pods. It is stored on them as an annotation and lasts until it is cleared or --for has passed.
` + fault.PodHelp()
	pods.Example = `  kwokctl fault pod -l app=web --percent 50 --type crash --for 1m
  kwokctl fault pod db-0 -n demo --type not-ready`
	return group("fault", "Inject and clear node and pod faults", nodes, pods,
		group("clear", "Clear faults", a.clearFault(inject.Nodes()), a.clearFault(inject.Pods())))
}

func (a *app) setFault(kind inject.Kind) *cobra.Command {
	command := &cobra.Command{Use: kind.Name + " [NAME... | -l SELECTOR | --all] --type TYPE", Short: "Inject a fault into " + kind.Name + "s"}
	selected := a.addSelectionFlags(command, kind, true)
	faultType := addTypeFlag(command, kind, "The fault")
	_ = command.MarkFlagRequired("type")
	duration := addDaysFlag(command, "for", 0, "End the fault after this much of the cluster's time")
	command.RunE = a.withCluster(func(command *cobra.Command, c *handle.Cluster, names []string) error {
		selection, err := selected(names)
		if err != nil {
			return err
		}
		given := fault.Fault{Type: fault.Type(faultType.value)}
		if command.Flags().Changed("for") {
			if *duration <= 0 {
				return errors.New("--for must be above 0; leave it out for a fault that lasts until it is cleared")
			}
			now, err := c.Now(command.Context())
			if err != nil {
				return err
			}
			given.Until = now.Add(*duration).Truncate(time.Millisecond)
		}
		return faults.Set(command.Context(), c, selection, given)
	})
	return command
}

func (a *app) clearFault(kind inject.Kind) *cobra.Command {
	command := &cobra.Command{
		Use:     kind.Name + " [NAME... | -l SELECTOR | --all]",
		Short:   "Clear the faults of " + kind.Name + "s",
		Example: "  kwokctl fault clear " + kind.Name + " --all",
	}
	selected := a.addSelectionFlags(command, kind, false)
	faultType := addTypeFlag(command, kind, "Clear only this fault")
	command.RunE = a.withCluster(func(command *cobra.Command, c *handle.Cluster, names []string) error {
		selection, err := selected(names)
		if err != nil {
			return err
		}
		return faults.Clear(command.Context(), c, selection, fault.Type(faultType.value))
	})
	return command
}

func addTypeFlag(command *cobra.Command, kind inject.Kind, usage string) *choice {
	types := &choice{}
	for _, faultType := range kind.Types {
		types.allowed = append(types.allowed, string(faultType))
	}
	command.Flags().Var(types, "type", fmt.Sprintf("%s: one of %v", usage, types.allowed))
	_ = command.RegisterFlagCompletionFunc("type", cobra.FixedCompletions(types.allowed, cobra.ShellCompDirectiveNoFileComp))
	return types
}

// addSelectionFlags returns a function that completes the selection with the command's arguments. With
// randomSeed, a missing --seed is chosen at random and printed.
func (a *app) addSelectionFlags(command *cobra.Command, kind inject.Kind, randomSeed bool) func(names []string) (inject.Selection, error) {
	selection := inject.Selection{Kind: kind}
	flags := command.Flags()
	flags.StringVarP(&selection.Selector, "selector", "l", "", "Label selector")
	flags.BoolVar(&selection.All, "all", false, "Select all "+kind.Name+"s")
	flags.Float64Var(&selection.Percent, "percent", 0, "Pick this percentage of the selection, and at least one")
	flags.Uint64Var(&selection.Seed, "seed", 0, "Random seed, so that --percent picks the same ones again")
	var allNamespaces bool
	if kind.Namespaced {
		flags.StringVarP(&selection.Namespace, "namespace", "n", "default", "Namespace of the "+kind.Name+"s")
		flags.BoolVarP(&allNamespaces, "all-namespaces", "A", false, "Select in every namespace")
		command.MarkFlagsMutuallyExclusive("namespace", "all-namespaces")
	}
	return func(names []string) (inject.Selection, error) {
		for _, name := range names {
			selection.Names = append(selection.Names, strings.TrimPrefix(name, kind.Name+"/")) // As `kubectl get -o name` prints it.
		}
		if allNamespaces && len(names) > 0 {
			return selection, errors.New("a name needs one --namespace, not --all-namespaces")
		} else if allNamespaces {
			selection.Namespace = ""
		}
		switch seeded := flags.Changed("seed"); {
		case flags.Changed("percent") && selection.Percent == 0:
			return selection, errors.New("--percent must be above 0")
		case seeded && selection.Percent == 0:
			return selection, errors.New("--seed chooses the share of --percent: give that too")
		case !seeded && selection.Percent > 0 && !randomSeed:
			return selection, errors.New("--percent needs the --seed that the fault was set with; or clear with --all")
		}
		if err := selection.Validate(); err != nil {
			return selection, err
		}
		if !flags.Changed("seed") && selection.Percent > 0 {
			selection.Seed = rand.Uint64N(1_000_000)
			a.console.Info(fmt.Sprintf("Choosing with --seed %d", selection.Seed))
		}
		return selection, nil
	}
}

func (a *app) getFaults() *cobra.Command {
	command := &cobra.Command{Use: "faults", Short: "List the faults that have not ended", Args: noArgs}
	output := addOutputFlag(command, "table", "json", "yaml")
	command.RunE = a.withCluster(func(command *cobra.Command, c *handle.Cluster, _ []string) error {
		active, now, err := faults.List(command.Context(), c)
		switch {
		case err != nil:
			return err
		case output.value != "table":
			return ui.Encode(a.Out, output.value, active)
		case len(active) == 0:
			a.console.Hint("No faults")
			return nil
		}
		rows := [][]string{{"KIND", "NAME", "TYPE", "ENDS"}}
		for _, f := range active {
			ends := "when cleared"
			if !f.Until.IsZero() {
				ends = "in " + f.Until.Sub(now).Round(time.Second).String()
			}
			rows = append(rows, []string{f.Kind, path.Join(f.Namespace, f.Name), string(f.Type), ends})
		}
		return ui.Table(a.Out, rows)
	})
	return command
}
