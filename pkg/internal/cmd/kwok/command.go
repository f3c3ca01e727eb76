// Package kwok runs the node simulator as a program of its own, against any API server.
package kwok

import (
	"fmt"
	"log/slog"
	"runtime"

	"github.com/spf13/cobra"
	"k8s.io/klog/v2"

	"github.com/kwokctl/kwokctl/pkg/internal/base/version"
	"github.com/kwokctl/kwokctl/pkg/internal/config"
	"github.com/kwokctl/kwokctl/pkg/internal/config/kwokconfig"
	"github.com/kwokctl/kwokctl/pkg/internal/instance/workdir"
)

// arguments are the flags that no file can set.
type arguments struct {
	configs            []string
	level              string
	kubeconfig, master string
	clientCAFile       string
	shards             shardFlags
}

// NewCommand returns the command kwok, which works until its context ends.
func NewCommand(args []string, getenv func(string) string) *cobra.Command {
	command := &cobra.Command{
		Use:   "kwok",
		Short: "Simulate nodes and their pods in an existing cluster",
		Long: "Simulate nodes and their pods in an existing cluster.\n\n" +
			"kwok simulates the kubelets of the nodes that you name, and leaves all others alone.",
		Example: "  kwok --manage-nodes-with-annotation-selector kwok.x-k8s.io/node=fake --node-lease-duration-seconds 40\n" +
			"  kwok --manage-all-nodes --server-address 127.0.0.1:10247 --config stages.yaml",
		Version:       fmt.Sprintf("%s %s (%s/%s)", version.Kwokctl(), runtime.Version(), runtime.GOOS, runtime.GOARCH),
		SilenceErrors: true, SilenceUsage: true,
		CompletionOptions: cobra.CompletionOptions{HiddenDefaultCmd: true},
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) > 0 {
				return fmt.Errorf("kwok takes only flags, found %q; clusters are made by kwokctl", args[0])
			}
			return nil
		},
	}
	command.SetArgs(args)
	command.SetFlagErrorFunc(func(_ *cobra.Command, err error) error { return fmt.Errorf("%w; see kwok --help", err) })

	var given arguments
	flags := command.Flags()
	flags.StringSliceVarP(&given.configs, "config", "c", nil, "Read configuration from this `path`: a file, a kustomization's directory, or - for standard input; repeatable")
	flags.StringVarP(&given.level, "v", "v", "INFO", "Log `level`: DEBUG, INFO, WARN, ERROR or a number; lower is more verbose")
	flags.StringVar(&given.kubeconfig, "kubeconfig", "", "The kubeconfig `file` (default: $KUBECONFIG, ~/.kube/config, or the pod's own credentials)")
	flags.StringVar(&given.master, "master", "", "The API server's `URL`, in place of the kubeconfig's")
	flags.StringVar(&given.clientCAFile, "client-ca-file", "", "The `file` of the authorities that sign the kubelet API's clients (default: the cluster's own)")
	given.shards = addShardFlags(flags)
	options := kwokconfig.AddFlags(flags)

	command.RunE = func(command *cobra.Command, _ []string) error {
		level, err := config.ParseLevel(given.level)
		if err != nil {
			return fmt.Errorf("flag --v: %q: %w", given.level, err)
		}
		logger := slog.New(slog.NewTextHandler(command.ErrOrStderr(), &slog.HandlerOptions{Level: level}))
		klog.SetSlogLogger(logger)
		workDir, err := workdir.FindWorkDir(getenv)
		if err != nil {
			return err
		}
		sources := config.Sources{DefaultFile: workDir.ConfigFile(), Paths: given.configs, Stdin: command.InOrStdin(), Getenv: getenv}
		settings, err := kwokconfig.Load(sources, options)
		if err != nil {
			return err
		}
		for _, warning := range settings.Warnings {
			logger.Warn(warning)
		}
		err = (&program{arguments: given, settings: settings, getenv: getenv, logger: logger}).run(command.Context())
		if command.Context().Err() != nil {
			return nil // A signal is the normal way to stop.
		}
		return err
	}
	return command
}
