// Package kwokctl is kwokctl's command tree. A command turns flags into options,
// makes one call and prints the result.
package kwokctl

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/kwokctl/kwokctl/pkg/internal/base/ui"
	"github.com/kwokctl/kwokctl/pkg/internal/cluster"
	"github.com/kwokctl/kwokctl/pkg/internal/cluster/handle"
	"github.com/kwokctl/kwokctl/pkg/internal/cluster/step"
	"github.com/kwokctl/kwokctl/pkg/internal/daemon"
	"github.com/kwokctl/kwokctl/pkg/internal/instance/binaries"
	"github.com/kwokctl/kwokctl/pkg/internal/instance/daemonapi"
	"github.com/kwokctl/kwokctl/pkg/internal/instance/etcdfile"
	"github.com/kwokctl/kwokctl/pkg/internal/instance/workdir"
	"github.com/kwokctl/kwokctl/pkg/internal/ops/explain"
)

// Dependencies are what the commands need from outside. The parts that link
// Kubernetes are handed in, so that this package builds without them.
type Dependencies struct {
	ui.Streams
	// Environ holds NAME=VALUE variables.
	Environ []string
	// Host runs upstream's components inside a daemon.
	Host daemon.Host
	// NewRunner makes what runs containers inside a daemon.
	NewRunner func(daemon.RunnerOptions) daemon.Runner
	// Kubectl runs kubectl with extra NAME=VALUE variables.
	Kubectl func(args, env []string) error
	// Etcdctl runs etcdctl.
	Etcdctl func(args []string) error
	// Etcd works on etcd's files.
	Etcd etcdfile.Editor
	// Filter runs the scheduler's filters.
	Filter explain.Filter
	// EmulationGap tells what needs a real release.
	EmulationGap binaries.EmulationGap
}

// app is the state that all commands share: dependencies and global flags.
type app struct {
	Dependencies
	console *ui.Console
	manager *cluster.Manager

	name     string
	configs  []string
	validate choice
}

// Execute runs one command line.
func Execute(ctx context.Context, args []string, dependencies Dependencies) error {
	// Linked libraries put flags of their own here, such as a --version, and
	// cobra would make every command accept them.
	pflag.CommandLine = pflag.NewFlagSet("kwokctl", pflag.ContinueOnError)
	root, err := NewRoot(dependencies)
	if err != nil {
		return err
	}
	root.SetArgs(args)
	// cobra drops the error of writing its help.
	out := &checkedWriter{Writer: dependencies.Out}
	root.SetOut(out)
	command, err := root.ExecuteContextC(ctx)
	return withExitCode(command, cmp.Or(err, out.err))
}

// checkedWriter remembers its first error.
type checkedWriter struct {
	io.Writer
	err error
}

func (w *checkedWriter) Write(data []byte) (int, error) {
	n, err := w.Writer.Write(data)
	w.err = cmp.Or(w.err, err)
	return n, err
}

// NewRoot returns the tree of commands.
func NewRoot(dependencies Dependencies) (*cobra.Command, error) {
	a := &app{Dependencies: dependencies, validate: choice{value: "warn", allowed: []string{"warn", "strict"}}}
	workDir, err := workdir.FindWorkDir(a.getenv)
	if err != nil {
		return nil, err
	}
	a.console = ui.NewConsole(a.Streams, a.getenv)
	a.manager = &cluster.Manager{Etcd: a.Etcd, Manager: &handle.Manager{
		Runner: &step.Runner{Console: a.console}, WorkDir: workDir, Environ: a.Environ, EmulationGap: a.EmulationGap,
	}}
	a.manager.ImpliedName = cmp.Or(a.getenv(handle.NameVariable), handle.DefaultName)

	// The daemon's two commands are hidden.
	root := group("kwokctl", "Create, start and tear down simulated Kubernetes clusters", a.daemon(), a.recoverCluster())
	addUnder(root, "Cluster Commands",
		group("create", "Create a cluster", a.createCluster()),
		group("delete", "Delete a cluster", a.deleteCluster()),
		group("start", "Start a cluster or a component", a.startCluster(), a.component(daemonapi.Start, "Start a stopped component, and wait until it is healthy")),
		group("stop", "Stop a cluster or a component", a.stopCluster(), a.component(daemonapi.Stop, "Stop one component, while the others run on")),
		group("restart", "Restart a component", a.component(daemonapi.Restart, "Stop a component and start it again")),
		group("upgrade", "Upgrade a cluster", a.upgradeCluster()),
		group("reset", "Reset a cluster", a.resetCluster()),
		group("snapshot", "Save a cluster's objects to a file, or restore them", a.saveSnapshot(), a.restoreSnapshot(), a.exportSnapshot(), a.recordSnapshot(), a.replaySnapshot()),
	)
	addUnder(root, "Testing and Simulation Commands", a.run(), a.wait(), a.scale(), a.fault(), a.clock(), a.replay(), a.record(), a.stage())
	addUnder(root, "Inspection Commands",
		group("get", "Show clusters, components, faults, the clock, versions or credentials",
			a.getClusters(), a.getComponents(), a.getKubeconfig(), a.getWebhookCerts(), a.getFaults(), a.getClock(), a.getVersions(), a.getArtifacts()),
		group("check", "Check a running cluster", a.checkHealth(), a.checkSkew()),
		group("export", "Export logs or programs", a.exportLogs(), a.exportBinaries()),
		a.explain(), a.logs(), a.profile(), a.report(),
	)
	addUnder(root, "Client Commands", a.kubectl(), a.etcdctl(), a.portForward())
	const setup = "Setup Commands"
	addUnder(root, setup, a.config(), a.pull(), a.version())
	root.SetHelpCommandGroupID(setup)
	root.SetCompletionCommandGroupID(setup)
	groupFlagsInHelp(root)
	root.Long = "kwokctl runs a real Kubernetes control plane with simulated nodes and pods."
	root.Example = `  kwokctl create cluster --nodes 3
  kwokctl kubectl get nodes
  kwokctl delete cluster`
	root.Version = versionLine()
	root.SetVersionTemplate("{{.Version}}\n")
	root.SilenceUsage, root.SilenceErrors = true, true
	// This lets global flags stand before kubectl, which gets all that follow it.
	root.TraverseChildren = true
	root.SetIn(a.In)
	root.SetOut(a.Out)
	root.SetErr(a.Err)
	root.SetFlagErrorFunc(func(command *cobra.Command, err error) error {
		return fmt.Errorf("%w; see `%s --help`", err, command.CommandPath())
	})
	root.PersistentPreRunE = a.prepare

	flags := root.PersistentFlags()
	flags.StringVar(&a.name, "name", a.manager.ImpliedName, "Name of the cluster; $KWOK_CLUSTER sets the default")
	flags.StringSliceVarP(&a.configs, "config", "c", nil, "Configuration file, kustomization directory or - for stdin; repeatable")
	flags.Var(&a.validate, "validate", "How to treat unknown fields in configuration: warn or strict")
	flags.BoolVar(&a.manager.DryRun, "dry-run", false, "Print what would be done, and change nothing")
	flags.VarP((*levelFlag)(&a.console.Level), "v", "v", "Log level: DEBUG, INFO, WARN, ERROR or a number; lower is more verbose")
	addUnsupported(root)
	// cobra's own would answer an unknown shell with its help, for a script to source.
	root.InitDefaultCompletionCmd()
	completion, _, _ := root.Find([]string{"completion"})
	completion.Args, completion.RunE = root.Args, root.RunE
	return root, root.RegisterFlagCompletionFunc("name", a.completeClusters)
}

// group is a command that only holds others.
func group(name, short string, commands ...*cobra.Command) *cobra.Command {
	command := &cobra.Command{
		Use:   name,
		Short: short,
		Args: func(command *cobra.Command, args []string) error {
			if len(args) == 0 {
				return nil
			}
			if similar := command.SuggestionsFor(args[0]); len(similar) > 0 {
				return fmt.Errorf("unknown command %q: did you mean `%s %s`?", args[0], command.CommandPath(), similar[0])
			}
			return fmt.Errorf("unknown command %q; see `%s --help`", args[0], command.CommandPath())
		},
		RunE:                       func(command *cobra.Command, _ []string) error { return command.Help() },
		SuggestionsMinimumDistance: 2,
	}
	command.AddCommand(commands...)
	return command
}

// noArgs refuses arguments, which are most often a cluster's name.
func noArgs(command *cobra.Command, args []string) error {
	if len(args) > 0 {
		return fmt.Errorf("`%s` takes no arguments, but got %q; a cluster is named with --name", command.CommandPath(), args[0])
	}
	return nil
}

// argsBetween names the command's usage when the count is wrong.
func argsBetween(minArgs, maxArgs int) cobra.PositionalArgs {
	return func(command *cobra.Command, args []string) error {
		if len(args) < minArgs || len(args) > maxArgs {
			return fmt.Errorf("wrong number of arguments; usage: %s", command.UseLine())
		}
		return nil
	}
}

func (a *app) getenv(name string) string {
	for _, variable := range slices.Backward(a.Environ) {
		if value, ok := strings.CutPrefix(variable, name+"="); ok {
			return value
		}
	}
	return ""
}

// prepare runs before every command.
func (a *app) prepare(command *cobra.Command, args []string) error {
	// The daemon and shell completion, which are hidden, must not wait for other clusters.
	if !command.Hidden {
		if _, err := a.manager.WorkDir.Cluster(a.name); err != nil {
			return err
		}
		a.manager.Sweep(command.Context())
	}
	return a.checkConfigs(command, args)
}

func (a *app) println(line string) error {
	_, err := io.WriteString(a.Out, line+"\n")
	return err
}
