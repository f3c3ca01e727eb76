//go:build e2e && linux

package fidelity

import (
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"
)

// Nearly all of a scenario's time is waiting, so many run at once.
const (
	atOnceOnSharedNodes = 50
	atOnceOnOwnNodes    = 10
	casesPerReboot      = 25
)

func TestStrict(t *testing.T)  { compareAll(t, "strict", generate(*seed, *cases)) }
func TestDefault(t *testing.T) { compareAll(t, "default", nil) }

// comparison is the run of all scenarios with one fidelity.
type comparison struct {
	t *testing.T
	*cluster
	known *knownDifferences

	mu sync.Mutex
	// found has the unlisted differences of each scenario that has not passed yet.
	found map[string][]string
	used  map[int]bool
}

func compareAll(t *testing.T, fidelity string, generated []scenario) {
	pattern := regexp.MustCompile(*only)
	pending := slices.DeleteFunc(readScenarios(t), func(s scenario) bool { return !s.CI && !*all && *only == "" })
	pending = slices.DeleteFunc(append(pending, generated...), func(s scenario) bool { return !pattern.MatchString(s.Name) })
	if len(pending) == 0 {
		t.Skip("no scenario matches")
	}
	c := &comparison{t: t, cluster: newCluster(t, fidelity), known: readDifferences(t, fidelity), found: map[string][]string{}, used: map[int]bool{}}
	class := &storagev1.StorageClass{ObjectMeta: metav1.ObjectMeta{Name: "immediate"}, Provisioner: "volumes.kwokctl.dev"}
	if _, err := c.client.StorageV1().StorageClasses().Create(t.Context(), class, metav1.CreateOptions{}); err != nil {
		t.Fatal(err)
	}
	// A kubelet's goroutines race, so it does not write the same statuses in every run. A difference counts if every try has one.
	for try := 1; try <= *tries && len(pending) > 0; try++ {
		count := len(pending)
		c.runOnce(pending)
		pending = slices.DeleteFunc(pending, func(s scenario) bool { return c.found[s.Name] == nil })
		t.Logf("try %d: %d of %d agree", try, count-len(pending), count)
	}
	for _, s := range pending {
		steps, _ := yaml.Marshal(s.Steps) // They were decoded, or are plain data.
		if !strings.HasPrefix(s.Name, generatedPrefix) {
			steps = nil
		}
		t.Errorf("%s\n%s\n%s", s.Name, strings.Join(c.found[s.Name], "\n"), steps)
	}
	for i := c.known.own; i < len(c.known.patterns) && *all && *only == "" && !t.Failed(); i++ {
		if !c.used[i] {
			t.Errorf("no scenario differs as %s any more: remove that from differences.yaml", c.known.patterns[i])
		}
	}
}

func (c *comparison) runOnce(scenarios []scenario) {
	var shared, rebooting []scenario
	var onOwnNodes errgroup.Group
	onOwnNodes.SetLimit(atOnceOnOwnNodes)
	for _, s := range scenarios {
		switch {
		case s.Node != nil:
			onOwnNodes.Go(func() error { return c.runOn(*s.Node, []scenario{s}) })
		case slices.ContainsFunc(s.Steps, func(s step) bool { return s.Reboot }):
			rebooting = append(rebooting, s)
		default:
			shared = append(shared, s)
		}
	}
	large := machine{CPU: 1000, Pods: 1000, Memory: "4Ti"}
	if len(shared) > 0 {
		onOwnNodes.Go(func() error { return c.runOn(large, shared) })
	}
	err := onOwnNodes.Wait()
	onOwnNodes.SetLimit(atOnceOnSharedNodes / casesPerReboot)
	for batch := range slices.Chunk(rebooting, casesPerReboot) {
		onOwnNodes.Go(func() error { return c.runOn(large, batch) })
	}
	if err == nil {
		err = onOwnNodes.Wait()
	}
	if err != nil {
		c.t.Fatal(err)
	}
}

// runOn runs scenarios side by side on one new pair of nodes.
func (c *comparison) runOn(m machine, scenarios []scenario) error {
	nodes, remove, err := c.addNodes(c.t, m)
	if err != nil {
		return err
	}
	defer remove()
	var (
		running      errgroup.Group
		beforeReboot sync.WaitGroup
	)
	running.SetLimit(atOnceOnSharedNodes)
	beforeReboot.Add(len(scenarios))
	reboot := sync.OnceFunc(func() {
		beforeReboot.Wait()
		for _, node := range nodes {
			if err := (place{cluster: c.cluster, node: node}).apply(c.t.Context(), step{Fault: map[string]*string{"reboot": new("10s")}}); err != nil {
				c.t.Error(err)
			}
		}
	})
	for _, s := range scenarios {
		running.Go(func() error {
			arrive := sync.OnceFunc(beforeReboot.Done)
			defer arrive()
			a, namespaces := &attempt{scenario: s, known: c.known, reboot: func() { arrive(); reboot() }}, c.newNames("case")
			for side := range a.places {
				a.places[side] = place{c.cluster, nodes[side], namespaces[side], "example.test/" + strings.TrimPrefix(namespaces[ours], "case-ours-") + "/"}
			}
			found, err := a.run(c.t.Context())
			if err != nil {
				found = []string{err.Error()}
			}
			c.conclude(a, found)
			return nil
		})
		time.Sleep(100 * time.Millisecond) // A kubelet that gets many pods at once writes fewer of their statuses.
	}
	return running.Wait()
}

func (c *comparison) conclude(a *attempt, found []string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(found) > 0 {
		c.found[a.Name] = found
		return
	}
	delete(c.found, a.Name)
	for _, line := range a.listed {
		c.used[c.known.find(a.Name, line)] = true
	}
}
