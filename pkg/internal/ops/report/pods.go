package report

import (
	"cmp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kwokctl/kwokctl/pkg/internal/kube/kubestatus"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/pod/podtimes"
)

// describePods returns the pods sorted, with the simulator's times for those that it saw being created.
func describePods(pods []*corev1.Pod, nodes []Node, seen []podtimes.Times) []Pod {
	zones := make(map[string]string, len(nodes))
	down := make(map[string]bool, len(nodes))
	for _, node := range nodes {
		zones[node.Name], down[node.Name] = node.Zone, !node.Ready
	}
	byUID := make(map[types.UID]*podtimes.Times, len(seen))
	for i := range seen {
		byUID[seen[i].UID] = &seen[i]
	}
	described := make([]Pod, 0, len(pods))
	for _, pod := range pods {
		p := Pod{Namespace: pod.Namespace, Name: pod.Name, Node: pod.Spec.NodeName, Zone: zones[pod.Spec.NodeName], Phase: pod.Status.Phase}
		// A pod's own condition lags behind its node's.
		p.Ready = kubestatus.PodReady(pod) && !down[p.Node]
		if owner := metav1.GetControllerOfNoCopy(pod); owner != nil {
			p.Owner = owner.Kind + "/" + owner.Name
		}
		if times := byUID[pod.UID]; times != nil {
			p.Times = simulatorTimes(*times)
		} else {
			p.Times = apiTimes(pod)
		}
		described = append(described, p)
	}
	slices.SortFunc(described, func(a, b Pod) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})
	return described
}

func inNamespace(seen []podtimes.Times, namespace string) []podtimes.Times {
	return slices.DeleteFunc(slices.Clone(seen), func(times podtimes.Times) bool { return times.Namespace != namespace })
}

func simulatorTimes(seen podtimes.Times) Times {
	at := func(micros int64) time.Time {
		if micros == 0 {
			return time.Time{}
		}
		return time.UnixMicro(micros).UTC()
	}
	return Times{Clock: SimulatorClock, CreatedAt: at(seen.Created), ScheduledAt: at(seen.Scheduled), ReadyAt: at(seen.Ready), prebound: seen.Prebound}
}

// apiTimes forces the times into order, as they may come from the skewed clocks of several machines.
func apiTimes(pod *corev1.Pod) Times {
	times := Times{Clock: APIClock, CreatedAt: pod.CreationTimestamp.UTC()}
	if pod.Spec.NodeName == "" {
		return times
	}
	scheduled, wasScheduled := since(pod, corev1.PodScheduled)
	times.ScheduledAt, times.prebound = later(scheduled, times.CreatedAt), !wasScheduled
	if ready, _ := since(pod, corev1.PodReady); !ready.IsZero() {
		times.ReadyAt = later(ready, times.ScheduledAt)
	}
	return times
}

// since reports whether a condition is true, and its transition time, which may be zero.
func since(pod *corev1.Pod, kind corev1.PodConditionType) (time.Time, bool) {
	if condition := kubestatus.PodCondition(pod, kind); condition.Status == corev1.ConditionTrue {
		return condition.LastTransitionTime.UTC(), true
	}
	return time.Time{}, false
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}
