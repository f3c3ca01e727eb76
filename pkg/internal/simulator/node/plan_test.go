package node

import (
	"fmt"
	"math/rand/v2"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/yaml"

	"github.com/kwokctl/kwokctl/pkg/internal/simulator/controller/workloop"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/node/rule"
)

var (
	start    = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	settings = Settings{KubeletVersion: "v1.37.2", KubeletPort: 10250, StatusSlots: workloop.Slots{Period: 10 * time.Minute}}
	network  = Network{Addresses: []netip.Addr{netip.MustParseAddr("100.64.0.1")}}
)

func parse(t *testing.T, manifest string) *corev1.Node {
	t.Helper()
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "n", UID: "uid"}}
	if err := yaml.UnmarshalStrict([]byte(manifest), node); err != nil {
		t.Fatal(err)
	}
	return node
}

// fixedPlanner gives every node the same network, and no ranges.
func fixedPlanner(settings Settings, network Network) planner {
	return planner{settings: settings, allocate: func(*corev1.Node) (Network, []netip.Prefix, error) { return network, nil, nil }, statusWriter: byKubelet}
}

// afterWrite returns node after the one write that it needs under no rule, or nil if it needs none.
func afterWrite(node *corev1.Node, settings Settings, network Network, now time.Time) *corev1.Node {
	next, _ := fixedPlanner(settings, network).next(node, rule.Set{}, now) // Only allocating fails.
	if next.part == partNone {
		return nil
	}
	return next.node
}

func showResources(node *corev1.Node) string {
	var parts []string
	for name, allocatable := range node.Status.Allocatable {
		capacity := node.Status.Capacity[name]
		parts = append(parts, fmt.Sprintf("%s=%s/%s", name, &allocatable, &capacity))
	}
	slices.Sort(parts)
	return strings.Join(parts, " ")
}

func showConditions(node *corev1.Node) string {
	var parts []string
	for _, c := range node.Status.Conditions {
		parts = append(parts, fmt.Sprintf("%s=%s,%s,%d,%d", c.Type, c.Status, c.Reason, c.LastTransitionTime.UTC().Year(), c.LastHeartbeatTime.UTC().Year()))
	}
	return strings.Join(parts, " ")
}

func showAddresses(node *corev1.Node) string { return fmt.Sprint(node.Status.Addresses) }

func showIdentity(node *corev1.Node) string {
	info, labels := node.Status.NodeInfo, node.Labels
	return fmt.Sprintln(info.KubeletVersion, node.Status.DaemonEndpoints.KubeletEndpoint.Port, info.OperatingSystem, info.Architecture,
		labels[corev1.LabelHostname], labels[corev1.LabelOSStable], labels[labelOSBeta], labels[corev1.LabelArchStable], labels[labelArchBeta])
}

func TestWanted(t *testing.T) {
	const (
		old     = `lastTransitionTime: "2020-01-01T00:00:00Z", lastHeartbeatTime: "2021-01-01T00:00:00Z"`
		healthy = "MemoryPressure=False,KubeletHasSufficientMemory,2030,2030 DiskPressure=False,KubeletHasNoDiskPressure,2030,2030 PIDPressure=False,KubeletHasSufficientPID,2030,2030"
	)
	for _, test := range []struct {
		name, node string
		show       func(*corev1.Node) string
		want       string
	}{
		{"bare: conditions", `{}`, showConditions, healthy + " Ready=True,KubeletReady,2030,2030"},
		{"bare: resources", `{}`, showResources, "cpu=32/32 ephemeral-storage=1Ti/1Ti memory=256Gi/256Gi pods=110/110"},
		{"bare: addresses", `{}`, showAddresses, "[{InternalIP 100.64.0.1} {Hostname n}]"},
		{"bare: identity", `{}`, showIdentity, "v1.37.2 10250 linux amd64 n linux linux amd64 amd64"},
		{"only allocatable", `status: {allocatable: {cpu: 4, x.io/gpu: 2}}`, showResources, "cpu=4/4 ephemeral-storage=1Ti/1Ti memory=256Gi/256Gi pods=110/110 x.io/gpu=2/2"},
		{"reserved resources", `status: {capacity: {cpu: 4, x.io/gpu: 2}, allocatable: {cpu: 3, pods: 0}}`, showResources, "cpu=3/4 ephemeral-storage=1Ti/1Ti memory=256Gi/256Gi pods=0/0 x.io/gpu=2/2"},
		{"own address", `status: {addresses: [{type: InternalIP, address: 192.0.2.1}]}`, showAddresses, "[{InternalIP 192.0.2.1} {Hostname n}]"},
		{"own host name", `status: {addresses: [{type: Hostname, address: h}]}`, showAddresses, "[{Hostname h} {InternalIP 100.64.0.1}]"},
		{"own labels", `metadata: {labels: {kubernetes.io/hostname: h, kubernetes.io/os: windows, beta.kubernetes.io/arch: arm64}}`, showIdentity, "v1.37.2 10250 windows arm64 h windows windows arm64 arm64"},
		{"own info", `status: {nodeInfo: {kubeletVersion: fake, architecture: s390x}, daemonEndpoints: {kubeletEndpoint: {Port: 1}}}`, showIdentity, "fake 1 linux s390x n linux linux s390x s390x"},
		{"info that is no label value", `status: {nodeInfo: {architecture: "a b"}}`, showIdentity, "v1.37.2 10250 linux a b n linux linux"},
		{"ready for years", `status: {conditions: [{type: Ready, status: "True", ` + old + `}]}`, showConditions, "Ready=True,KubeletReady,2020,2030 " + healthy},
		{
			"marked unknown, with another's condition",
			`status: {conditions: [{type: Kernel, status: "True", reason: Oops, ` + old + `}, {type: Ready, status: Unknown, ` + old + `}]}`,
			showConditions, "Kernel=True,Oops,2020,2021 Ready=True,KubeletReady,2030,2030 " + healthy,
		},
	} {
		t.Run(test.name, func(t *testing.T) {
			node := parse(t, test.node)
			wanted := afterWrite(node, settings, network, start)
			if got := strings.TrimSpace(test.show(wanted)); got != test.want {
				t.Errorf("got  %s\nwant %s", got, test.want)
			}
			if diff := cmp.Diff(parse(t, test.node), node); diff != "" {
				t.Errorf("the cached node was changed: %s", diff)
			}
			if again := afterWrite(wanted, settings, network, start); again != nil {
				t.Errorf("a second write is wanted: %s", cmp.Diff(wanted, again))
			}
		})
	}
}

func TestAProblemShowsInReady(t *testing.T) {
	wanted := afterWrite(parse(t, `{}`), settings, Network{Problem: "pool is full"}, start)
	if ready := findCondition(&wanted.Status, corev1.NodeReady); ready.Status != corev1.ConditionFalse || ready.Message != "pool is full" {
		t.Errorf("got %v", ready)
	}
}

func TestLongNamesGiveDistinctHostnameLabels(t *testing.T) {
	long := strings.Repeat("a.", 40)
	a, b := hostnameLabel(long+"a"), hostnameLabel(long+"b")
	if problems := validation.IsValidLabelValue(a); a == b || len(problems) > 0 {
		t.Errorf("got %s and %s: %v", a, b, problems)
	}
}

func TestAHeartbeatFromTheFutureIsReplaced(t *testing.T) {
	node := afterWrite(parse(t, `{}`), settings, network, start.AddDate(1, 0, 0))
	if afterWrite(node, settings, network, start) == nil {
		t.Error("no heartbeat is due for a year")
	}
}

func TestHeartbeatsComeOncePerPeriodAndMoveNothingElse(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	for i := range 100 {
		settings := settings
		settings.StatusSlots.Period = 2*time.Second + time.Duration(random.Int64N(int64(10*time.Minute)))
		first := afterWrite(parse(t, fmt.Sprintf("metadata: {name: n%d}", i)), settings, network, start)
		node, now := first, start
		for beat := range 4 {
			next := NextHeartbeat(node, settings.StatusSlots, now)
			if beat > 0 && next.Sub(now) != settings.StatusSlots.Period {
				t.Fatalf("%s: beats are %s apart, want %s", node.Name, next.Sub(now), settings.StatusSlots.Period)
			}
			if afterWrite(node, settings, network, next.Add(-1)) != nil {
				t.Fatalf("%s: a write before its time", node.Name)
			}
			now = next
			node = afterWrite(node, settings, network, now)
			want := first.DeepCopy()
			for j := range want.Status.Conditions {
				want.Status.Conditions[j].LastHeartbeatTime.Time = now.Truncate(time.Second)
			}
			if diff := cmp.Diff(want, node); diff != "" {
				t.Fatal(diff)
			}
		}
	}
}

func TestKubeletVersionFollowsAnUpgrade(t *testing.T) {
	upgraded := settings
	upgraded.KubeletVersion = "v1.38.0"
	for _, test := range []struct{ name, userSet, edited, want string }{
		{name: "given by the simulator", want: "v1.38.0"},
		{name: "set by the user", userSet: "fake", want: "fake"},
		{name: "set by the user to the cluster's", userSet: "v1.37.2", want: "v1.37.2"},
		{name: "edited since", edited: "v1.35.1", want: "v1.35.1"},
	} {
		t.Run(test.name, func(t *testing.T) {
			node := parse(t, "{}")
			node.Status.NodeInfo.KubeletVersion = test.userSet
			node = afterWrite(node, settings, network, start)
			if test.edited != "" {
				node.Status.NodeInfo.KubeletVersion = test.edited
			}
			if changed := afterWrite(node, upgraded, network, start); changed != nil {
				node = changed
			}
			if got := node.Status.NodeInfo.KubeletVersion; got != test.want {
				t.Errorf("the node reports %s, want %s", got, test.want)
			}
		})
	}
}
