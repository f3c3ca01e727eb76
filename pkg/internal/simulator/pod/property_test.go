package pod

import (
	"fmt"
	"math/rand/v2"
	"net/netip"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kwokctl/kwokctl/pkg/internal/kube/kubestatus"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/ipam"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/node"
)

// Five pods at a time contend for two addresses, while they are edited, deleted
// and replaced, their node reboots, and the simulator restarts and loses writes.
func TestNoHistoryMovesAPodBackwardsOrOntoAnothersAddress(t *testing.T) {
	shapes := []string{"", job, onFailure, never, withInit, withGate, annotated("start-delay: 0s..20s"), annotated("run-time.init: 0s..9s")}
	edits := []string{
		newImage, "spec: {containers: [{name: app, image: 'app:3'}]}", "spec: {activeDeadlineSeconds: 200}", "spec: {ephemeralContainers: [{name: debug}]}",
		"spec: {containers: [{name: app, resources: {requests: {cpu: 2}}, resizePolicy: [{resourceName: cpu, restartPolicy: RestartContainer}]}]}",
		annotated("fault.crash: 40s"), annotated("fault.oom: 1s"), annotated("fault.not-ready: 9s"), annotated("run-time: 0s..30s"), annotated("run-time: bad"),
		annotated(`exit-code: "2"`, `failure-percent: "50"`), annotated(`exit-code.init: "1"`), annotated(`exit-code.init: "0"`), annotated("run-time.sidecar: 0s"),
		annotated(`image-pull-failure: "true"`), annotated(`image-pull-failure: "false"`), annotated("shutdown-time: 0s..50s"), annotated("start-delay: 1m"),
	}
	seen := map[corev1.PodPhase]int{}
	for seed := range uint64(20) {
		random := rand.New(rand.NewPCG(seed, 0))
		host := node.Info{Addresses: granted.hostIPs, PodRanges: []netip.Prefix{netip.MustParsePrefix("10.0.0.0/30")}}
		c := &Controller{nodes: ownRange{}, addresses: ipam.NewLedger()}
		pods, now := make([]*kubelet, 5), epoch
		for turn := range 300 {
			now = now.Add(time.Duration(random.Int64N(int64(2 * time.Second))))
			slot := random.IntN(len(pods))
			k := pods[slot]
			switch action := random.IntN(30); {
			case k == nil || finished(k.pod) && action < 10:
				if k != nil {
					c.trackAddresses(k.pod, nil)
				}
				k = &kubelet{pod: parse(t, shapes[random.IntN(len(shapes))], shapes[random.IntN(len(shapes))], shapes[random.IntN(len(shapes))])}
				k.pod.Name, k.pod.UID = fmt.Sprint(turn), types.UID(fmt.Sprint(turn))
				pods[slot] = k
			case action < 12:
				k.edit(t, edits[random.IntN(len(edits))])
			case action < 14 && k.pod.DeletionTimestamp == nil:
				k.pod.DeletionTimestamp, k.pod.DeletionGracePeriodSeconds = new(metav1.NewTime(now.Add(30*time.Second).Truncate(time.Second))), new(int64(30))
			case action == 14 && !finished(k.pod):
				k.pod.Status.Phase = []corev1.PodPhase{corev1.PodFailed, corev1.PodSucceeded}[random.IntN(2)]
			case action == 15:
				host.BootID = fmt.Sprint(turn)
			case action == 16:
				c.addresses = ipam.NewLedger()
				for _, other := range pods {
					if other != nil {
						other.inputs.exactTimes = nil
						c.trackAddresses(nil, other.pod)
					}
				}
			}
			c.trackAddresses(nil, k.pod)
			k.now, k.inputs = now, inputs{boot: host.BootID, memory: k.inputs.memory}
			for writes := 0; ; writes++ {
				if k.inputs.sandbox = (sandbox{}); !finished(k.pod) && k.pod.DeletionTimestamp == nil {
					var err error
					if k.inputs.sandbox, err = c.sandbox(k.pod, host); err != nil {
						t.Fatalf("seed %d: %v", seed, err)
					}
				}
				cached, before := k.pod.Status, k.pod.Status.DeepCopy()
				wrote, _ := k.sync()
				if problem := regress(k.pod, before, k.inputs); problem != "" || writes > 12 || !equality.Semantic.DeepEqual(&cached, before) {
					t.Fatalf("seed %d, write %d: %s from %s to %s", seed, writes, problem, show(*before), show(k.pod.Status))
				}
				if !wrote || random.IntN(10) == 0 {
					k.pod.Status = cached // The write is lost.
					break
				}
				seen[k.pod.Status.Phase]++
				c.trackAddresses(nil, k.pod)
				for _, other := range pods {
					if ip := k.pod.Status.PodIP; other != nil && other != k && ip != "" && ip == other.pod.Status.PodIP && !finished(k.pod) && !finished(other.pod) {
						t.Fatalf("seed %d: two pods have %s", seed, ip)
					}
				}
			}
		}
	}
	if len(seen) != 4 {
		t.Errorf("the histories reached only %v", seen)
	}
}

// regress names the way in which pod has moved backwards from was.
func regress(pod *corev1.Pod, was *corev1.PodStatus, boot inputs) string {
	is := &pod.Status
	rebooted := false
	for c := range containers(pod, was) {
		rebooted = rebooted || boot.rebooted(c)
	}
	switch {
	case kubestatus.Finished(was.Phase) && is.Phase != was.Phase, was.Phase == corev1.PodRunning && is.Phase == corev1.PodPending && !rebooted:
		return "phase"
	case was.PodIP != "" && is.PodIP != was.PodIP:
		return "address"
	case was.StartTime != nil && !was.StartTime.Equal(is.StartTime):
		return "start time"
	case is.ObservedGeneration < was.ObservedGeneration:
		return "generation"
	}
	for c := range containers(pod, was) {
		for later := range containers(pod, is) {
			switch {
			case !c.listed() || later.spec.Name != c.Name:
			case later.RestartCount < c.RestartCount, c.hasRun() && !later.hasRun():
				return "history of " + c.Name
			case later.running() && kubestatus.Finished(is.Phase) && (!c.running() || !kubestatus.Finished(was.Phase)), later.running() && is.PodIP == "":
				return c.Name + " runs outside its pod"
			case c.hasRun() && later.ContainerID != c.ContainerID && later.RestartCount == c.RestartCount && c.role != initializer:
				return c.Name + " restarted uncounted"
			case c.State.Terminated != nil && later.State.Terminated == nil && c.role != sidecar &&
				(c.role == ephemeral || pod.Spec.RestartPolicy == corev1.RestartPolicyNever || c.succeeded() && (c.role == initializer && !rebooted || pod.Spec.RestartPolicy == corev1.RestartPolicyOnFailure)):
				return c.Name + " came back against its policy"
			}
		}
	}
	return ""
}
