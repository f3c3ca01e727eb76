package main

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
)

// A scenario does one thing to a cluster and says what that cost.
type scenario struct {
	name string
	// after names the scenario whose end state this one starts from.
	after string
	// readOnly says that it changes nothing, so the scenarios below it can share its cluster.
	readOnly bool
	run      measurement
}

type measurement func(context.Context, *cluster, sizes) ([]figure, error)

// scenarios lists each scenario below the one that it comes after.
func scenarios() []scenario {
	return []scenario{
		{name: "start", run: startCluster},
		{name: "get", after: "start", readOnly: true, run: timeGetCommands},
		{name: "nodes", after: "start", run: scaleNodes},
		{name: "pods", after: "nodes", run: startPods},
		{name: "idle", after: "pods", readOnly: true, run: measureIdleCPU},
		{name: "steady", after: "pods", readOnly: true, run: followIdleMemory},
		{name: "inspect", after: "pods", readOnly: true, run: inspectLoad},
		{name: "delete", after: "pods", run: deleteLoad},
		{name: "rollout", after: "pods", run: rollOut},
		{name: "drain", after: "pods", run: drainNodes},
		{name: "outage", after: "pods", run: loseZone},
		{name: "one-deployment", after: "nodes", run: startOneDeployment},
		{name: "small-deployments", after: "nodes", run: startSmallDeployments},
		{name: "gpu", after: "nodes", run: startShaped("that request a GPU", withGPUs(1))},
		{name: "spread-hosts", after: "nodes", run: startShaped("spread by host, with ScheduleAnyway", spreadBy(corev1.LabelHostname, corev1.ScheduleAnyway))},
		{name: "spread-zones", after: "nodes", run: startAcrossZones},
		{name: "prefer-apart", after: "nodes", run: startShaped("with preferred anti-affinity by host", preferApart)},
		{name: "require-apart", after: "nodes", run: startShaped("with required anti-affinity by host", requireApart)},
		{name: "jobs", after: "nodes", run: completeJobs},
		{name: "statefulsets", after: "nodes", run: startStatefulSets},
		{name: "daemonsets", after: "nodes", run: startDaemonSets},
		{name: "dra", after: "nodes", run: startWithClaims},
		{name: "preemption", after: "nodes", run: preemptPods},
		{name: "client", after: "nodes", run: createBarePods},
		{name: "scale", after: "nodes", run: scalePods},
		{name: "rounds", after: "nodes", run: churnPods},
		{name: "limit", after: "nodes", run: fillAndRestart},
		{name: "rules", after: "nodes", run: changeRule},
		{name: "custom-resources", after: "start", run: reconcileWidgets},
		{name: "reset", after: "start", run: resetCluster},
		{name: "snapshots", after: "start", run: streamSnapshots},
		{name: "run", run: timeRun},
		{name: "running", run: runPods},
		{name: "clock", run: advanceClock},
		{name: "days", run: followDays},
		{name: "replay", run: replayJobs},
		{name: "side-by-side", run: runSideBySide},
	}
}

// expandGroups replaces the name of each group with those of its scenarios.
func expandGroups(selected []string) (names []string) {
	for _, name := range selected {
		switch name {
		case "goals":
			for _, g := range goals(sizes{}) {
				names = append(names, g.scenario)
			}
		case "width":
			names = append(names, "inspect", "rollout", "drain", "outage", "statefulsets", "daemonsets", "dra", "preemption",
				"client", "scale", "custom-resources", "reset", "snapshots")
		default:
			names = append(names, name)
		}
	}
	return names
}

func scenarioNames(list []scenario) []string {
	var names []string
	for _, s := range list {
		names = append(names, s.name)
	}
	return names
}

// chains gives the fewest sequences that cover the selected scenarios. Each
// gets a cluster, so two scenarios that change the same state never share one.
func chains(all []scenario, selected []string) ([][]scenario, error) {
	known := scenarioNames(all)
	if len(selected) == 0 {
		return nil, fmt.Errorf("--scenarios is empty: choose from %s", strings.Join(known, ", "))
	}
	for _, name := range selected {
		if !slices.Contains(known, name) {
			return nil, fmt.Errorf("unknown scenario %q: choose from %s", name, strings.Join(known, ", "))
		}
	}
	var result [][]scenario
	pathTo := map[string][]scenario{}
	for _, s := range all {
		path := append(slices.Clone(pathTo[s.after]), s)
		pathTo[s.name] = path
		if slices.Contains(selected, s.name) {
			result = slices.DeleteFunc(result, func(chain []scenario) bool {
				return slices.Contains(scenarioNames(path), chain[len(chain)-1].name)
			})
			result = append(result, path)
			if s.readOnly {
				pathTo[s.after] = path
			}
		}
	}
	return result, nil
}

func startCluster(ctx context.Context, c *cluster, _ sizes) ([]figure, error) {
	began := time.Now()
	first, err := createAndDeploy(ctx, c)
	if err != nil {
		return nil, err
	}
	took := time.Since(began)
	used, err := c.processes.usage()
	if err != nil {
		return nil, err
	}
	return []figure{
		{"create to first Deployment ready", seconds, took.Seconds()},
		{"memory (PSS) then", mebibytes, used.pssMiB},
	}, first.verify(ctx, c.client)
}

// createAndDeploy goes from nothing to one ready pod on one node.
func createAndDeploy(ctx context.Context, c *cluster) (workload, error) {
	first := workload{namespace: "default", deployments: 1, pods: 1}
	if err := c.create(ctx); err != nil {
		return first, err
	}
	if err := c.scaleNodes(ctx, 1); err != nil {
		return first, err
	}
	// Not every subject's `create cluster` waits for the built-in namespaces.
	if err := awaitNamespace(ctx, c.client, first.namespace); err != nil {
		return first, err
	}
	return first, first.deploy(ctx, c.client)
}

// resetCluster times the two ways from a used cluster to a fresh one. The delete is not counted.
func resetCluster(ctx context.Context, c *cluster, _ sizes) ([]figure, error) {
	if err := c.need(ctx, "reset"); err != nil {
		return nil, err
	}
	began := time.Now()
	if _, err := c.kwokctl(ctx, "reset", "cluster"); err != nil {
		return nil, err
	}
	reset := time.Since(began).Seconds()
	if _, err := c.kwokctl(ctx, "delete", "cluster"); err != nil {
		return nil, err
	}
	began = time.Now()
	if _, err := c.kwokctl(ctx, append([]string{"create", "cluster"}, c.subject.createFlags...)...); err != nil {
		return nil, err
	}
	create := time.Since(began).Seconds()
	return []figure{
		{"reset cluster", seconds, reset},
		{"create cluster", seconds, create},
		{"reset over create", times, reset / create},
	}, c.create(ctx) // That finds the cluster there, and fetches its new credentials.
}

func (c *cluster) scaleNodes(ctx context.Context, count int) error {
	_, err := c.kwokctl(ctx, "scale", "node", "--replicas", strconv.Itoa(count), "--param", fmt.Sprintf(".allocatable[%q]=%d", gpu, gpusPerNode))
	return err
}

func scaleNodes(ctx context.Context, c *cluster, n sizes) ([]figure, error) {
	began := time.Now()
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return awaitNodes(ctx, c.client, n.Nodes) })
	group.Go(func() error { return c.scaleNodes(ctx, n.Nodes) })
	if err := group.Wait(); err != nil {
		return nil, err
	}
	return []figure{
		{fmt.Sprintf("%d nodes Ready and untainted", n.Nodes), seconds, time.Since(began).Seconds()},
	}, nil
}
