package kwokctl

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/kwokctl/kwokctl/pkg/internal/cluster/run"
	"github.com/kwokctl/kwokctl/pkg/internal/cluster/run/job"
	"github.com/kwokctl/kwokctl/pkg/internal/config"
	"github.com/kwokctl/kwokctl/pkg/internal/config/load"
)

// passesExitCode marks the command whose own failures must differ from those of the user's program.
const passesExitCode = "passes-exit-code"

// ExitCode is the process's exit code for an error of Execute.
func ExitCode(err error) int {
	if coded, ok := errors.AsType[*job.Error](err); ok {
		return coded.Code
	}
	return 1
}

func withExitCode(command *cobra.Command, err error) error {
	if _, passes := command.Annotations[passesExitCode]; passes && err != nil {
		return &job.Error{Code: job.Code(err), Cause: err}
	}
	return err
}

func (a *app) run() *cobra.Command {
	command := &cobra.Command{
		Use:   "run [flags] -- COMMAND [ARGUMENT...]",
		Short: "Run a command on a temporary cluster",
		Long: "Create a cluster, run a command with KUBECONFIG set to a private file, and remove the cluster, even if kwokctl is killed.\n" +
			"The command's streams and exit code pass through. A failure of kwokctl's own exits with 125.",
		Example: `  kwokctl run --nodes 3 -- go test ./e2e
  kwokctl run --nodes 3 --apply deploy/ --artifacts out -- kwokctl wait
  kwokctl run --kube-version 1.35 --kube-version 1.37 --junit results.xml -- ./test.sh
  kwokctl run --apply crds/ --with ./operator --with-ready http://localhost:8081/readyz -- go test ./e2e`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) == 0 {
				return errors.New("there is no command to run: give it after --, as in `kwokctl run -- kubectl get nodes`")
			}
			return nil
		},
		Annotations: map[string]string{loadsConfig: "", passesExitCode: ""},
	}
	var options run.Options
	flags := command.Flags()
	// What follows the command's name is the command's.
	flags.SetInterspersed(false)
	optionFlags := config.AddFlags(flags)
	flags.Lookup(config.KubeVersionFlag).Usage += "; repeat it to run the command once for each"
	timeouts := addTimeoutFlags(command)
	flags.Lookup("timeout").Usage = "Give up creating the cluster after this long, not counting --wait; the command has no limit"
	flags.StringVar(&options.Artifacts, "artifacts", "", "Save the report, logs, events and objects in this `directory` before the cluster is removed")
	flags.StringVar(&options.JUnit, "junit", "", "Write the results to this `file` as JUnit XML")
	flags.BoolVar(&options.KeepOnFailure, "keep-on-failure", false, "Keep the cluster if the command fails, and print how to reach it")
	flags.StringArrayVar(&options.Job.With, "with", nil, "Shell `command` to run in the background during the command, and then stop with SIGTERM; repeatable")
	ready := flags.StringArray("with-ready", nil, "Start the command only once this `port`, HOST:PORT or URL of a --with program answers; repeatable")
	flags.DurationVar(&options.Job.ReadyTimeout, "with-timeout", 2*time.Minute, "Give up if --with-ready does not answer this long after the programs start")
	command.RunE = func(command *cobra.Command, args []string) (err error) {
		if slices.ContainsFunc(options.Job.With, func(line string) bool { return strings.TrimSpace(line) == "" }) {
			return errors.New("--with is empty: give a shell command")
		}
		if options.Job.Ready, err = readyChecks(*ready, options.Job, flags.Changed("with-timeout")); err != nil {
			return err
		}
		if options.Configs, err = a.loadConfigs(optionFlags); err != nil {
			return err
		}
		if command.Flags().Changed("name") {
			options.Name = a.name
		}
		options.Timeouts, options.Summary = *timeouts, a.getenv("GITHUB_STEP_SUMMARY")
		options.Job.Command, options.Job.Console, options.Job.Signals = args, a.console, job.CatchSignals()
		return run.Run(command.Context(), a.manager, options)
	}
	return command
}

// readyChecks parses --with-ready, and refuses it and --with-timeout where they would have no effect.
func readyChecks(texts []string, j job.Job, timeoutGiven bool) (checks []job.ReadyCheck, err error) {
	switch {
	case len(texts) > 0 && len(j.With) == 0:
		return nil, errors.New("--with-ready has no program to wait for: add --with")
	case len(texts) == 0 && timeoutGiven:
		return nil, errors.New("--with-timeout has nothing to limit: add --with-ready")
	case j.ReadyTimeout <= 0:
		return nil, errors.New("--with-timeout must be positive: give a duration such as 2m")
	}
	for _, text := range texts {
		check, err := job.ParseReadyCheck(text)
		if err != nil {
			return nil, fmt.Errorf("--with-ready %q: %w", text, err)
		}
		checks = append(checks, check)
	}
	return checks, nil
}

// loadConfigs is loadConfig for each --kube-version.
func (a *app) loadConfigs(flags *config.Flags) ([]*config.Loaded, error) {
	var (
		configs []*config.Loaded
		piped   bytes.Buffer
	)
	for index, one := range flags.ForEachVersion() {
		sources := a.configSources()
		// Standard input can be read only once.
		if sources.Stdin = bytes.NewReader(piped.Bytes()); index == 0 {
			sources.Stdin = io.TeeReader(a.In, &piped)
		}
		loaded, err := load.Cluster(sources, one)
		if err != nil {
			return nil, err
		}
		version := loaded.Cluster.Options.KubeVersion
		if slices.ContainsFunc(configs, func(other *config.Loaded) bool { return other.Cluster.Options.KubeVersion == version }) {
			return nil, fmt.Errorf("--kube-version %q is given twice: remove one", version)
		}
		configs = append(configs, loaded)
	}
	a.manager.Warn(configs[0].Warnings...)
	return configs, nil
}
