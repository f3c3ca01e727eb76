package podtimes

import (
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// observation is a pod as an informer shows it. The Nth of a test case is at microsecond N.
type observation struct {
	event string
	uid   types.UID
	node  string
	ready corev1.ConditionStatus
}

func TestClock(t *testing.T) {
	for name, test := range map[string]struct {
		seen []observation
		want []Times
	}{
		"a pod's life": {
			[]observation{{"add", "a", "", ""}, {"update", "a", "", ""}, {"update", "a", "n", ""}, {"update", "a", "n", "False"}, {"update", "a", "n", "True"}},
			[]Times{{UID: "a", Created: 1, Scheduled: 3, Ready: 5}},
		},
		"ready a second time": {
			[]observation{{"add", "a", "", ""}, {"update", "a", "n", "True"}, {"update", "a", "n", "False"}, {"update", "a", "n", "True"}},
			[]Times{{UID: "a", Created: 1, Scheduled: 2, Ready: 2}},
		},
		"created with a node": {
			[]observation{{"add", "a", "n", ""}, {"update", "a", "n", "True"}},
			[]Times{{UID: "a", Created: 1, Scheduled: 1, Ready: 2, Prebound: true}},
		},
		"older than the clock": {
			[]observation{{"list", "a", "", ""}, {"update", "a", "n", "True"}, {"add", "b", "n", "True"}},
			nil,
		},
		"the oldest is forgotten, and does not change its successor": {
			[]observation{{"add", "a", "", ""}, {"add", "b", "", ""}, {"add", "c", "", ""}, {"update", "a", "n", "True"}, {"update", "b", "n", ""}},
			[]Times{{UID: "b", Created: 2, Scheduled: 5}, {UID: "c", Created: 3}},
		},
	} {
		t.Run(name, func(t *testing.T) {
			now := time.UnixMicro(0)
			clock := New(2, func() time.Time { return now })
			for _, s := range test.seen {
				now = now.Add(time.Microsecond)
				pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{UID: s.uid}, Spec: corev1.PodSpec{NodeName: s.node}}
				if s.ready != "" {
					pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodReady, Status: s.ready}}
				}
				if s.event == "update" {
					clock.Handler().UpdateFunc(nil, pod)
				} else {
					clock.Handler().AddFunc(pod, s.event == "list")
				}
			}
			if got := clock.Times(); !slices.Equal(got, test.want) {
				t.Errorf("got %+v, want %+v", got, test.want)
			}
		})
	}
}
