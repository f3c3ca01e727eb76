package kwokctl

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/kwokctl/kwokctl/pkg/internal/base/ui"
	"github.com/kwokctl/kwokctl/pkg/internal/cluster/inspect"
	"github.com/kwokctl/kwokctl/pkg/internal/ops/readiness"
)

func (a *app) wait() *cobra.Command {
	command := &cobra.Command{
		Use:   "wait",
		Short: "Wait until workloads are rolled out and Jobs are complete, or say why not",
		Long: "Wait until every Deployment, StatefulSet, DaemonSet, ReplicaSet and ReplicationController is rolled out,\n" +
			"every Job is complete, and every bare pod is ready or has succeeded.\n" +
			"The APIServices of pods that really run must be available, and --for adds objects of any type.\n" +
			"Without --advance it only reads, and works on any cluster.\n" +
			"At the timeout, or at once if a Job or bare pod fails, it lists the causes and exits with 1.",
		Example: "  kwokctl wait\n  kwokctl wait -n shop -l tier=web --timeout 30s\n  kwokctl wait --for clusterqueue=Active --for certificate/web=Ready\n  kwokctl wait --advance --timeout 48h\n  kwokctl wait --context staging --timeout 0 -o json",
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) > 0 {
				return fmt.Errorf("`kwokctl wait` takes no arguments, but got %q: choose workloads with --namespace and --selector, or a cluster with --name", args[0])
			}
			return nil
		},
	}
	open := a.addTargetFlags(command)
	flags := command.Flags()
	namespace := flags.StringP("namespace", "n", "", "Wait in this namespace only, instead of in all")
	selector := flags.StringP("selector", "l", "", "Wait only for the workloads and bare pods with these labels, and for at least one")
	goals := flags.StringArray("for", nil, "Also wait for `TYPE[/NAME]=CONDITION[=STATUS]` on each such object, and for at least one; repeatable")
	timeout := addDaysFlag(command, "timeout", 5*time.Minute, "Give up after this long; 0 checks once")
	advance := flags.Bool("advance", false, "Run a virtual clock ahead while waiting; --timeout is then the cluster's time")
	output := addOutputFlag(command, "text", "json", "yaml")
	command.RunE = func(command *cobra.Command, _ []string) error {
		if *timeout < 0 {
			return errors.New("--timeout cannot be negative: give a duration such as 2m, or 0 to look once")
		}
		parsed, err := labels.Parse(*selector)
		if err != nil {
			return fmt.Errorf("--selector: %w; give it as in app=web,tier!=cache", err)
		}
		scope := readiness.Scope{Namespace: *namespace, Selector: parsed}
		for _, text := range *goals {
			goal, err := readiness.ParseGoal(text)
			if err != nil {
				return fmt.Errorf("--for %q: %w", text, err)
			}
			scope.Goals = append(scope.Goals, goal)
		}
		target, err := open()
		if err != nil {
			return err
		}
		result, err := inspect.WaitForWorkloads(command.Context(), target, scope, *timeout, *advance)
		switch {
		case result == nil:
			return err
		case output.value == "text":
			return errors.Join(err, a.println(strings.Join(result.Lines(), "\n")))
		}
		return errors.Join(err, ui.Encode(a.Out, output.value, result))
	}
	return command
}
