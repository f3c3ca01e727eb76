package behavior

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
)

func makeReady(pod *corev1.Pod) {
	pod.Status = corev1.PodStatus{Phase: corev1.PodRunning, Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}}
}

func TestLoad(t *testing.T) {
	const steps = "load: [{after: 10m, cpu: 1, memory: 1Gi}, {after: 20m, cpu: 4}]"
	notReady := func(pod *corev1.Pod) { pod.Status.Conditions = nil }
	withProxy := func(pod *corev1.Pod) {
		pod.Spec.Containers = append(pod.Spec.Containers, corev1.Container{Name: "proxy", Image: "proxy"})
	}
	for _, test := range []struct {
		name, annotations string
		rules             []string
		after             time.Duration
		// own changes the pod that is measured, and other the second of the two.
		own, other func(*corev1.Pod)
		want       string
	}{
		{name: "before the first step", rules: []string{"usage: {cpu: 7m}, " + steps}, want: "7m 1Mi"},
		{name: "at a step", rules: []string{"usage: {cpu: 7m}, " + steps}, after: 10 * time.Minute, want: "500m 512Mi"},
		{name: "a resource that is left out stays", rules: []string{steps}, after: 99 * time.Hour, want: "2 512Mi"},
		{name: "a clock that is behind", rules: []string{"load: [{cpu: 0.5}]"}, after: -time.Minute, want: "250m 1Mi"},
		{name: "no load", rules: []string{"load: [{cpu: 0}]"}, want: "0 1Mi"},
		{name: "a later period", rules: []string{"loadPeriod: 1h, " + steps}, after: 135 * time.Minute, want: "500m 512Mi"},
		{name: "the last step holds into the next period", rules: []string{"loadPeriod: 1h, " + steps}, after: time.Hour, want: "2 512Mi"},
		{name: "loads add up", rules: []string{"load: [{cpu: 1}]", "load: [{cpu: 2}]"}, want: "1500m 1Mi"},
		{name: "a load wins over an earlier rule's usage", rules: []string{"usage: {cpu: 9, memory: 2Mi}", "load: [{cpu: 2}]"}, want: "1 2Mi"},
		{name: "an annotation wins", annotations: "kwokctl.dev/usage-cpu: 3m", rules: []string{"load: [{cpu: 2, memory: 4Mi}]"}, want: "3m 2Mi"},
		{name: "a pod that is not Ready gets none", rules: []string{"load: [{cpu: 2}]"}, own: notReady, want: "1m 1Mi"},
		{name: "and leaves its share to the others", rules: []string{"load: [{cpu: 2}]"}, other: notReady, want: "2 1Mi"},
		{name: "as does one that is terminating", rules: []string{"load: [{cpu: 2}]"}, other: func(pod *corev1.Pod) { pod.DeletionTimestamp = &metav1.Time{} }, want: "2 1Mi"},
		{name: "or in another namespace", rules: []string{"namespaces: [demo, b], load: [{cpu: 2}]"}, other: func(pod *corev1.Pod) { pod.Namespace = "c" }, want: "2 1Mi"},
		{name: "containers split their pod's share", rules: []string{"load: [{cpu: 2}]"}, own: withProxy, want: "500m 1Mi"},
		{name: "unless images choose among them", rules: []string{"images: ['*/app:*'], load: [{cpu: 2}]"}, own: withProxy, want: "1 1Mi"},
		{name: "a container that images leave out", rules: []string{"images: [proxy, 'busybox*'], load: [{cpu: 2}]"}, own: withProxy, want: "1m 1Mi"},
	} {
		t.Run(test.name, func(t *testing.T) {
			behaves, problems := behaviorOf(t, Defaults{}, test.annotations, test.rules...)
			makeReady(behaves.pod)
			other := behaves.pod.DeepCopy()
			if test.other != nil {
				test.other(other)
			}
			if test.own != nil {
				test.own(behaves.pod)
			}
			loads := NewLoads(time.Time{}.Add(test.after), func(string, labels.Selector) ([]corev1.Pod, error) {
				return []corev1.Pod{*behaves.pod, *other}, nil
			})
			used, err := behaves.Usage("app", loads)
			if got := fmt.Sprint(used.Cpu(), used.Memory()); got != test.want || err != nil || len(problems) > 0 {
				t.Errorf("got %s, %v and %q, want %s", got, err, problems, test.want)
			}
		})
	}
}

func TestLoadListsItsPodsOnce(t *testing.T) {
	behaves, _ := behaviorOf(t, Defaults{}, "", "namespaces: [demo], selector: {matchLabels: {app: web}}, load: [{cpu: 1}]")
	makeReady(behaves.pod)
	var asked []string
	refusal := errors.New("refused")
	loads := NewLoads(time.Time{}, func(namespace string, selector labels.Selector) ([]corev1.Pod, error) {
		asked = append(asked, namespace+" "+selector.String())
		return nil, refusal
	})
	_, err := behaves.Usage("app", loads)
	_, _ = behaves.Usage("app", loads)
	if !errors.Is(err, refusal) || !slices.Equal(asked, []string{"demo app=web"}) {
		t.Errorf("got error %v after the lists %q", err, asked)
	}
}

func TestBadLoads(t *testing.T) {
	for spec, want := range map[string]string{
		"load: [{after: soon, cpu: 1}]":                    `spec.load[0].after: want a duration such as 90s, 20m or 48h, found "soon"`,
		"load: [{after: -1s, cpu: 1}]":                     "spec.load[0].after: want a duration",
		"load: [{after: 2m, cpu: 1}, {after: 2m, cpu: 2}]": "spec.load[1].after: want a later time than the previous step's 2m0s",
		"load: [{after: 1m}]":                              "spec.load[0]: give cpu, memory or both",
		"load: [{cpu: -1}]":                                "spec.load[0].cpu: want a quantity from 0 to 1Pi",
		"load: [{memory: '9e99'}]":                         "spec.load[0].memory: want a quantity from 0 to 1Pi",
		"loadPeriod: 1h":                                   "there is no load to repeat",
		"loadPeriod: 1d, load: [{cpu: 1}]":                 "spec.loadPeriod: want a duration",
		"loadPeriod: 1h, load: [{after: 1h, cpu: 1}]":      "spec.loadPeriod: want a longer time than the last step's 1h0m0s",
	} {
		t.Run(spec, func(t *testing.T) {
			if _, problems := behaviorOf(t, Defaults{}, "", spec); len(problems) != 1 || !strings.Contains(problems[0], want) {
				t.Errorf("got %q, want %q", problems, want)
			}
		})
	}
}
