package kwokctl

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/api/validation"

	"github.com/kwokctl/kwokctl/pkg/internal/cluster"
	"github.com/kwokctl/kwokctl/pkg/internal/cluster/replaying"
	"github.com/kwokctl/kwokctl/pkg/internal/ops/recording"
	"github.com/kwokctl/kwokctl/pkg/internal/ops/snapshot"
)

var errNoRecordingPath = errors.New("there is no --path: name the recording's file with it")

func (a *app) record() *cobra.Command {
	command := &cobra.Command{
		Use:   "record FILE",
		Short: "Watch any cluster, and write its workloads' changes and its pods' lifetimes to a file for replay",
		Long: "Watch any cluster, and write its workloads' changes and its pods' lifetimes to a new file for `kwokctl replay`.\n" +
			"It only reads, and masks copies of Secrets' values. It ends when you interrupt it, or after --duration.",
		Example: "  kwokctl record week.yaml.gz --context production --duration 7d\n  kwokctl replay week.yaml.gz",
		Args:    argsBetween(0, 1),
	}
	options := recording.Options{Content: snapshot.WorkloadRecording, SaveOptions: snapshot.SaveOptions{WithoutSecrets: true, Verb: "record"}}
	open, flags := a.addTargetFlags(command), command.Flags()
	path := flags.String("path", "", "The `file` to write, in place of FILE; compressed if it ends in .gz or .tgz")
	duration := addDaysFlag(command, "duration", 0, "End after this much of the cluster's time (default until an interrupt)")
	included := flags.StringSlice("include", nil, "Also these resources, as in jobsets or persistentvolumeclaims")
	flags.StringSliceVar(&options.Excluded, "exclude", nil, "Not these resources, such as those that you may not list")
	flags.StringSliceVarP(&options.Namespaces, "namespace", "n", nil, "Only these namespaces (default all)")
	command.RunE = func(command *cobra.Command, args []string) error {
		if *path != "" {
			args = append(args, *path)
		}
		switch {
		case len(args) != 1 || args[0] == "" || args[0] == "-":
			return errors.New("name one file to write, as in `kwokctl record day.yaml.gz`")
		case *duration <= 0 && flags.Changed("duration"):
			return errors.New("--duration must be above 0: give one such as 12h, or leave it out to record until an interrupt")
		}
		for _, namespace := range options.Namespaces {
			if problems := validation.ValidateNamespaceName(namespace, false); len(problems) > 0 {
				return fmt.Errorf("--namespace %q is no namespace's name: %s", namespace, strings.Join(problems, "; "))
			}
		}
		target, err := open()
		if err != nil {
			return err
		}
		options.Duration, options.Filters = *duration, slices.Concat(recording.WorkloadResources(), *included)
		return replaying.Record(command.Context(), target, args[0], options)
	}
	return command
}

func (a *app) recordSnapshot() *cobra.Command {
	command := &cobra.Command{
		Use:   "record --path FILE",
		Short: "Save a cluster's objects, and record their changes until you interrupt it",
		Long: "Save a cluster's objects to a new file, with Secrets' values, and record their changes until you interrupt it.\n" +
			"To record only workloads, from any cluster, use `kwokctl record`.",
		Example: "  kwokctl snapshot record --path recording.yaml",
		Args:    noArgs,
	}
	path := command.Flags().String("path", "", outputPathUsage)
	firstOnly := command.Flags().Bool("snapshot", false, "Only save the objects")
	command.RunE = func(command *cobra.Command, _ []string) error {
		switch {
		case *path == "":
			return errNoRecordingPath
		case *firstOnly:
			return a.manager.SaveSnapshot(command.Context(), a.name, cluster.Snapshot{Path: *path, Format: cluster.K8sFormat})
		}
		c, err := a.manager.Open(a.name)
		if err != nil {
			return err
		}
		target, err := c.Target()
		if err != nil {
			return err
		}
		return replaying.Record(command.Context(), target, *path, recording.Options{Content: snapshot.Recording})
	}
	return command
}

func (a *app) replaySnapshot() *cobra.Command {
	command := &cobra.Command{
		Use:   "replay --path FILE",
		Short: "Restore a recording's objects, and repeat their changes exactly",
		Long: "Restore a recording's objects, and repeat each of their changes at its time, while only etcd and the API server run.\n" +
			"Pods get their recorded names, nodes and status. To have the cluster's controllers decide, use `kwokctl replay`.",
		Example: "  kwokctl snapshot replay --path recording.yaml",
		Args:    noArgs,
	}
	path := command.Flags().String("path", "", "The recording's `file`")
	firstOnly := command.Flags().Bool("snapshot", false, "Only restore the objects")
	command.RunE = func(command *cobra.Command, _ []string) error {
		if *path == "" {
			return errNoRecordingPath
		}
		return a.manager.ReplaySnapshot(command.Context(), a.name, *path, *firstOnly)
	}
	return command
}
