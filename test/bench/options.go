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
)

// podsPerNode is the capacity of a node made by `scale node`.
const podsPerNode = 110

// A subject is one binary with the settings that it is measured under.
type subject struct {
	name        string
	binary      string
	createFlags []string
	env         []string
}

type sizes struct {
	Nodes       int `json:"nodes"`
	Pods        int `json:"pods"`
	Deployments int `json:"deployments"`
	Objects     int `json:"objects"`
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
	flags.StringSliceVar(&o.selected, "scenarios", []string{"start", "nodes", "pods"},
		"scenarios to report, of "+strings.Join(scenarioNames(all), ", ")+"; those that they build on run too")
	flags.IntVar(&o.sizes.Nodes, "nodes", 1000, "nodes to scale to")
	flags.IntVar(&o.sizes.Pods, "pods", 10000, "pods to start, in total")
	flags.IntVar(&o.sizes.Deployments, "deployments", 100, "Deployments that share those pods")
	flags.IntVar(&o.sizes.Objects, "objects", 10000, "objects in the smaller snapshot; the larger has ten times as many")
	flags.IntVar(&o.runs, "runs", 3, "runs of each subject")
	flags.DurationVar(&o.timeout, "timeout", 15*time.Minute, "limit on the life of each cluster")
	flags.BoolVar(&o.json, "json", false, "print JSON, with every sample, instead of a table")
	if err := flags.Parse(args); err != nil {
		return o, err
	}
	if flags.NArg() > 0 {
		return o, fmt.Errorf("unexpected argument %q: name a binary with --subject NAME=BINARY", flags.Arg(0))
	}
	var err error
	if o.chains, err = chains(all, o.selected); err != nil {
		return o, err
	}
	return o, o.validate()
}

func (o *options) validate() error {
	startsPods := slices.ContainsFunc(o.chains, func(chain []scenario) bool {
		return slices.Contains(scenarioNames(chain), "pods")
	})
	switch n := o.sizes; {
	case len(o.subjects) == 0:
		return errors.New("nothing to measure: give --subject NAME=BINARY")
	case min(o.runs, n.Nodes, n.Pods, n.Deployments, n.Objects) < 1 || o.timeout <= 0:
		return errors.New("--runs, --nodes, --pods, --deployments, --objects and --timeout must be above zero")
	case startsPods && n.Deployments > n.Pods:
		return fmt.Errorf("%d pods cannot fill %d Deployments: lower --deployments", n.Pods, n.Deployments)
	case startsPods && n.Pods >= n.Nodes*podsPerNode:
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
