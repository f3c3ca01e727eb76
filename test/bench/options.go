package main

import (
	"errors"
	"fmt"
	"io"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/spf13/pflag"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// podsPerNode is the capacity of a node made by `scale node`.
const podsPerNode = 110

// A subject is one binary with the settings that it is measured under.
type subject struct {
	name        string
	binary      string
	createFlags []string
	env         []string
	envtest     string // the program that times envtest, if any
}

type sizes struct {
	Nodes            int             `json:"nodes"`
	Pods             int             `json:"pods"`
	Deployments      int             `json:"deployments"`
	Objects          int             `json:"objects"`
	SmallDeployments int             `json:"smallDeployments"`
	Rounds           int             `json:"rounds"`
	RoundPods        int             `json:"roundPods"`
	Clusters         int             `json:"clusters"`
	Rest             metav1.Duration `json:"rest"`
	Steady           metav1.Duration `json:"steady"`
	Advance          metav1.Duration `json:"advance"`
	Days             int             `json:"days"`
	Jobs             int             `json:"jobs"`
	Trace            metav1.Duration `json:"trace"`
}

type options struct {
	subjects []subject
	peer     string // the subject that the others are compared with, if any
	selected []string
	chains   [][]scenario
	sizes    sizes
	runs     int
	timeout  time.Duration
	json     bool
	samples  string // the file that keeps the samples, if any
	chart    string
	slower   float64 // the highest ratio to the peer that a time may have, or 0
	profiles string  // the directory for profiles, if any
}

func parseOptions(args []string, help io.Writer) (options, error) {
	var o options
	all := scenarios()
	flags := pflag.NewFlagSet("bench", pflag.ContinueOnError)
	flags.SetOutput(help)
	flags.SortFlags = false
	flags.Func("subject", "measure `NAME=BINARY`; may be repeated", o.addSubject)
	flags.Func("peer", "measure `NAME=BINARY` and compare the other subjects with it", o.addPeer)
	flags.Func("create-flags", "space-separated `FLAGS` for 'create cluster' of the subject or peer before it", o.addCreateFlags)
	flags.Func("env", "space-separated `KEY=VALUE` pairs for the subject or peer before it", o.addEnv)
	flags.Func("envtest", "`BINARY` of test/examples/envtesttime, to compare with 'run' of the subject before it", o.addEnvtest)
	flags.StringSliceVar(&o.selected, "scenarios", []string{"start", "nodes", "pods"},
		"scenarios to report, of "+strings.Join(scenarioNames(all), ", ")+", or the groups goals and width; those that they build on run too")
	flags.IntVar(&o.sizes.Nodes, "nodes", 1000, "nodes to scale to")
	flags.IntVar(&o.sizes.Pods, "pods", 10000, "pods to start, in total")
	flags.IntVar(&o.sizes.Deployments, "deployments", 100, "Deployments that share those pods")
	flags.IntVar(&o.sizes.SmallDeployments, "small-deployments", 2000, "Deployments that share them in the scenario of that name")
	flags.IntVar(&o.sizes.Rounds, "rounds", 50, "rounds of creating and deleting pods")
	flags.IntVar(&o.sizes.RoundPods, "round-pods", 1000, "pods in each round")
	flags.IntVar(&o.sizes.Clusters, "clusters", 10, "clusters side by side")
	flags.DurationVar(&o.sizes.Rest.Duration, "rest", 2*time.Minute, "time over which CPU at rest is measured; less may miss Go's periodic garbage collection")
	flags.DurationVar(&o.sizes.Steady.Duration, "steady", 20*time.Minute, "time over which memory at rest is followed")
	flags.DurationVar(&o.sizes.Advance.Duration, "advance", 2*time.Hour, "cluster time over which a virtual clock's speed is measured")
	flags.IntVar(&o.sizes.Days, "days", 30, "days of cluster time over which memory is followed")
	flags.IntVar(&o.sizes.Jobs, "jobs", 10000, "jobs in the longer replay")
	flags.DurationVar(&o.sizes.Trace.Duration, "trace", 72*time.Hour, "cluster time over which those jobs arrive")
	flags.IntVar(&o.sizes.Objects, "objects", 10000, "objects in the smaller snapshot; the larger has ten times as many")
	flags.IntVar(&o.runs, "runs", 3, "runs of each subject")
	flags.DurationVar(&o.timeout, "timeout", 30*time.Minute, "limit on each scenario")
	flags.StringVar(&o.samples, "samples", "", "keep every sample in this JSON `FILE`, and add to those that it has; with --runs 0, only report them")
	flags.StringVar(&o.chart, "chart", "", "draw the ratios against their goals in this SVG `FILE`")
	flags.Float64Var(&o.slower, "slower", 0, "fail if a time is more than `RATIO` times the peer's, such as an earlier build's")
	flags.StringVar(&o.profiles, "profiles", "", "save profiles of each scenario in this `DIRECTORY`, which slows it a little")
	flags.BoolVar(&o.json, "json", false, "print JSON, with every sample, instead of a table")
	if err := flags.Parse(args); err != nil {
		return o, err
	}
	if flags.NArg() > 0 {
		return o, fmt.Errorf("unexpected argument %q: name a binary with --subject NAME=BINARY", flags.Arg(0))
	}
	o.selected = expandGroups(o.selected)
	var err error
	if o.chains, err = chains(all, o.selected); err != nil {
		return o, err
	}
	return o, o.validate()
}

func (o *options) validate() error {
	running := scenarioNames(slices.Concat(o.chains...))
	runs := func(names ...string) bool {
		return slices.ContainsFunc(names, func(name string) bool { return slices.Contains(running, name) })
	}
	inDeployments := []string{"pods", "limit", "gpu", "spread-hosts", "spread-zones", "prefer-apart", "require-apart", "statefulsets", "dra"}
	switch n := o.sizes; {
	case len(o.subjects) == 0:
		return errors.New("nothing to measure: give --subject NAME=BINARY")
	case o.runs < 0, o.runs == 0 && o.samples == "":
		return errors.New("--runs must be above zero, or be 0 to report the file of --samples")
	case o.slower != 0 && (o.slower < 0 || o.peer == ""):
		return errors.New("--slower takes a ratio to the peer: give one above zero, and --peer")
	case o.chart != "" && o.peer == "":
		return errors.New("--chart draws ratios: give --peer")
	case min(n.Nodes, n.Pods, n.Deployments, n.Objects, n.SmallDeployments, n.Rounds, n.RoundPods, n.Clusters, n.Days, n.Jobs) < 1,
		min(o.timeout, n.Rest.Duration, n.Steady.Duration, n.Advance.Duration, n.Trace.Duration) <= 0:
		return errors.New("every count and duration must be above zero")
	case !runs("run") && slices.ContainsFunc(o.subjects, func(s subject) bool { return s.envtest != "" }):
		return errors.New("--envtest is for the scenario run: add that to --scenarios")
	case runs("steady") && o.timeout <= n.Steady.Duration:
		return fmt.Errorf("--steady %s does not fit in --timeout %s: raise --timeout", n.Steady.Duration, o.timeout)
	case runs("rounds") && n.Rounds < parts:
		return fmt.Errorf("the first and last fifth of the rounds are compared: give --rounds %d or more", parts)
	case runs("days") && n.Days < parts:
		return fmt.Errorf("the first and last fifth of the days are compared: give --days %d or more", parts)
	case runs("rounds") && n.RoundPods >= n.Nodes*podsPerNode:
		return fmt.Errorf("a round's %d pods do not fit on %d nodes: raise --nodes or lower --round-pods", n.RoundPods, n.Nodes)
	case runs("limit") && (n.Pods%waves != 0 || n.Deployments%waves != 0):
		return fmt.Errorf("the scenario limit starts its pods in %d equal waves: make --pods and --deployments multiples of that", waves)
	case runs("small-deployments") && n.SmallDeployments > n.Pods:
		return fmt.Errorf("%d pods cannot fill %d Deployments: lower --small-deployments", n.Pods, n.SmallDeployments)
	case runs(inDeployments...) && n.Deployments > n.Pods:
		return fmt.Errorf("%d pods cannot fill %d Deployments: lower --deployments", n.Pods, n.Deployments)
	case runs("gpu", "dra") && n.Pods > n.Nodes*gpusPerNode:
		return fmt.Errorf("%d pods need more GPUs than %d nodes of %d have: raise --nodes or lower --pods", n.Pods, n.Nodes, gpusPerNode)
	case runs("require-apart") && n.Pods > n.Nodes*n.Deployments:
		return fmt.Errorf("each pod of a Deployment needs a node of its own, and there are %d: raise --nodes or --deployments", n.Nodes)
	case runs("drain", "outage") && n.Nodes < zones:
		return fmt.Errorf("a third of the nodes is taken away: give --nodes %d or more", zones)
	case runs(append(inDeployments, "one-deployment", "small-deployments", "daemonsets", "client", "scale")...) && n.Pods >= n.Nodes*podsPerNode:
		return fmt.Errorf("%d pods and the first Deployment's do not fit on %d nodes of %d pods: raise --nodes or lower --pods",
			n.Pods, n.Nodes, podsPerNode)
	}
	return nil
}

func (o *options) addSubject(value string) error {
	name, binary, _ := strings.Cut(value, "=")
	if name == "" || binary == "" {
		return errors.New("want NAME=BINARY")
	}
	if slices.ContainsFunc(o.subjects, func(s subject) bool { return s.name == name }) {
		return fmt.Errorf("the name %q is taken: choose another", name)
	}
	binary, err := exec.LookPath(binary)
	if err != nil {
		return err
	}
	o.subjects = append(o.subjects, subject{name: name, binary: binary})
	return nil
}

func (o *options) addPeer(value string) error {
	if o.peer != "" {
		return errors.New("there can be one peer: add the others with --subject")
	}
	o.peer, _, _ = strings.Cut(value, "=")
	return o.addSubject(value)
}

func (o *options) addCreateFlags(value string) error {
	sub, err := o.lastSubject()
	if err != nil {
		return err
	}
	sub.createFlags = append(sub.createFlags, strings.Fields(value)...)
	return nil
}

func (o *options) addEnvtest(value string) error {
	sub, err := o.lastSubject()
	if err != nil {
		return err
	}
	sub.envtest, err = exec.LookPath(value)
	return err
}

func (o *options) addEnv(value string) error {
	sub, err := o.lastSubject()
	if err != nil {
		return err
	}
	for pair := range strings.FieldsSeq(value) {
		key, _, ok := strings.Cut(pair, "=")
		if !ok || key == "" {
			return fmt.Errorf("%q is not KEY=VALUE", pair)
		}
		if key == workdirVar || key == kubeconfigVar {
			return fmt.Errorf("leave %s out: each cluster gets its own", key)
		}
		sub.env = append(sub.env, pair)
	}
	return nil
}

func (o *options) lastSubject() (*subject, error) {
	if len(o.subjects) == 0 {
		return nil, errors.New("put it after the --subject or --peer that it belongs to")
	}
	return &o.subjects[len(o.subjects)-1], nil
}
