package podnet

import (
	"fmt"
	"net/netip"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// fixture is a Service at 192.0.2.100:80 with two ready pods, 192.0.2.1 and 192.0.2.2, each on its own node.
type fixture struct {
	network       *Network
	service       *service
	spec          *corev1.ServiceSpec
	first, second *corev1.Pod
	custom        []*discoveryv1.EndpointSlice
}

func newFixture() *fixture {
	labels := map[string]string{"app": "web"}
	object := &corev1.Service{Spec: corev1.ServiceSpec{
		Selector: labels, ClusterIPs: []string{"192.0.2.100"},
		Ports: []corev1.ServicePort{{Protocol: corev1.ProtocolTCP, Port: 80, TargetPort: intstr.FromString("http")}},
	}}
	network := &Network{pods: map[types.UID]*runningPod{}}
	add := func(name string, port int32, addresses ...string) *corev1.Pod {
		pod := &corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{Labels: labels},
			Spec:       corev1.PodSpec{NodeName: name, Containers: []corev1.Container{{Ports: []corev1.ContainerPort{{Name: "http", Protocol: corev1.ProtocolTCP, ContainerPort: port}}}}},
			Status:     corev1.PodStatus{Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}},
		}
		network.pods[types.UID(name)] = &runningPod{object: pod, addresses: parseAddresses(addresses...)}
		return pod
	}
	return &fixture{
		network: network, service: &service{object: object, sessions: map[netip.Addr]session{}}, spec: &object.Spec,
		first: add("first", 81, "192.0.2.1", "2001:db8::1"), second: add("second", 82, "192.0.2.2"),
	}
}

// candidates are those for a connection from the first pod.
func (f *fixture) candidates() (addresses []string) {
	to := frontend{corev1.ProtocolTCP, netip.MustParseAddrPort("192.0.2.100:80")}
	for _, candidate := range f.network.candidates(f.service, f.custom, to, netip.MustParseAddr("192.0.2.1")) {
		addresses = append(addresses, candidate.address.String())
	}
	return addresses
}

func TestCandidates(t *testing.T) {
	const both, first, second = "[192.0.2.1:81 192.0.2.2:82]", "[192.0.2.1:81]", "[192.0.2.2:82]"
	for name, test := range map[string]struct {
		change func(*fixture)
		want   string
	}{
		"ready":                 {func(*fixture) {}, both},
		"not ready":             {func(f *fixture) { f.first.Status.Conditions = nil }, second},
		"published, not ready":  {func(f *fixture) { f.first.Status.Conditions, f.spec.PublishNotReadyAddresses = nil, true }, both},
		"terminating":           {func(f *fixture) { f.first.DeletionTimestamp = &metav1.Time{} }, second},
		"terminating, and last": {func(f *fixture) { f.first.DeletionTimestamp, f.second.Status.Conditions = &metav1.Time{}, nil }, first},
		"other labels":          {func(f *fixture) { f.first.Labels = nil }, second},
		"another namespace":     {func(f *fixture) { f.first.Namespace = "other" }, second},
		"no such named port":    {func(f *fixture) { f.first.Spec.Containers = nil }, second},
		"local traffic":         {func(f *fixture) { f.spec.InternalTrafficPolicy = new(corev1.ServiceInternalTrafficPolicyLocal) }, first},
		"a custom slice leads only to running pods": {func(f *fixture) {
			f.spec.Selector, f.custom = nil, []*discoveryv1.EndpointSlice{{
				Ports: []discoveryv1.EndpointPort{{Port: new(int32(82))}},
				Endpoints: []discoveryv1.Endpoint{
					{Addresses: []string{"192.0.2.1"}, Conditions: discoveryv1.EndpointConditions{Ready: new(false)}},
					{Addresses: []string{"192.0.2.2"}}, {Addresses: []string{"192.0.2.3"}}, {Addresses: []string{"localhost"}},
				},
			}}
		}, second},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture()
			test.change(f)
			if got := fmt.Sprint(slices.Sorted(slices.Values(f.candidates()))); got != test.want {
				t.Errorf("got %s, want %s", got, test.want)
			}
		})
	}
}

func TestSessionLastsUntilItsTimeout(t *testing.T) {
	f := newFixture()
	f.spec.SessionAffinity = corev1.ServiceAffinityClientIP
	chosen := f.candidates()[0]
	for range 64 {
		if got := f.candidates()[0]; got != chosen {
			t.Fatalf("the client moved from %s to %s", chosen, got)
		}
	}
	for range 64 {
		for client, open := range f.service.sessions {
			f.service.sessions[client] = session{pod: open.pod, expires: time.Now().Add(-time.Second)}
		}
		if f.candidates()[0] != chosen {
			return
		}
	}
	t.Error("an expired session still holds the client")
}
