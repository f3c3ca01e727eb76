package behavior

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/kwokctl/kwokctl/pkg/apis/kwokctl/v1alpha1"
	"github.com/kwokctl/kwokctl/pkg/internal/kube/kubestatus"
)

// load is the total usage of a rule's pods over time.
type load struct {
	start time.Time
	// period is 0 if the steps do not repeat.
	period time.Duration
	steps  map[corev1.ResourceName][]loadStep
}

type loadStep struct {
	after  time.Duration
	amount float64
}

// compileLoad returns nil for a rule that has none. Its error is the first problem, as there may be thousands of steps.
func compileLoad(rule *v1alpha1.PodRule) (*load, error) {
	spec := &rule.Spec
	if len(spec.Load) == 0 {
		if spec.LoadPeriod != "" {
			return nil, errors.New("spec.loadPeriod: there is no load to repeat; add one, or leave this out")
		}
		return nil, nil
	}
	compiled := &load{start: rule.CreationTimestamp.Time, steps: map[corev1.ResourceName][]loadStep{}}
	var last time.Duration
	for index, step := range spec.Load {
		after, err := parseOffset(step.After)
		switch {
		case err != nil:
			return nil, fmt.Errorf("spec.load[%d].after: %w", index, err)
		case index > 0 && after <= last:
			return nil, fmt.Errorf("spec.load[%d].after: want a later time than the previous step's %s, as all count from the rule's creation", index, last)
		case step.CPU == nil && step.Memory == nil:
			return nil, fmt.Errorf("spec.load[%d]: give cpu, memory or both", index)
		}
		for _, name := range []corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory} {
			amount := step.CPU
			if name == corev1.ResourceMemory {
				amount = step.Memory
			}
			if amount == nil {
				continue
			}
			if amount.Sign() < 0 || amount.AsApproximateFloat64() > maxUsage {
				return nil, fmt.Errorf("spec.load[%d].%s: want a quantity from 0 to 1Pi, found %.64q", index, name, amount)
			}
			compiled.steps[name] = append(compiled.steps[name], loadStep{after, amount.AsApproximateFloat64()})
		}
		last = after
	}
	var err error
	if compiled.period, err = parseOffset(spec.LoadPeriod); err != nil {
		return nil, fmt.Errorf("spec.loadPeriod: %w", err)
	}
	if spec.LoadPeriod != "" && compiled.period <= last {
		return nil, fmt.Errorf("spec.loadPeriod: want a longer time than the last step's %s, which would otherwise never apply", last)
	}
	return compiled, nil
}

func parseOffset(text string) (time.Duration, error) {
	if text == "" {
		return 0, nil
	}
	offset, err := time.ParseDuration(text)
	if err != nil || offset < 0 {
		return 0, fmt.Errorf("want a duration such as 90s, 20m or 48h, found %.64q", text)
	}
	return offset, nil
}

// at returns the total of a resource, or false if no step has set it yet.
func (l *load) at(name corev1.ResourceName, now time.Time) (float64, bool) {
	steps := l.steps[name]
	elapsed := max(now.Sub(l.start), 0) // The API server's clock may be ahead of ours.
	repeated := l.period > 0 && elapsed >= l.period
	if repeated {
		elapsed %= l.period
	}
	for _, step := range slices.Backward(steps) {
		if step.after <= elapsed {
			return step.amount, true
		}
	}
	if repeated && len(steps) > 0 {
		return steps[len(steps)-1].amount, true // It holds from the previous period.
	}
	return 0, false
}

// ListPods returns at least the Running pods that have the labels, in one namespace or in all.
type ListPods func(namespace string, selector labels.Selector) ([]corev1.Pod, error)

// Loads shares the rules' loads among their pods at one moment, for one goroutine. It lists a rule's pods once, and only if needed.
type Loads struct {
	now     time.Time
	list    ListPods
	serving map[*rule]int
}

// NewLoads returns the loads at the given time.
func NewLoads(now time.Time, list ListPods) *Loads {
	return &Loads{now: now, list: list, serving: map[*rule]int{}}
}

// serves reports whether a pod takes a share of the load, as it would be a Service's endpoint.
func serves(pod *corev1.Pod) bool {
	return pod.DeletionTimestamp == nil && pod.Status.Phase == corev1.PodRunning && kubestatus.PodReady(pod)
}

// sharesOf returns settings with only the cpu and memory that loads put on a container. The loads of several rules add up.
func (l *Loads) sharesOf(p Pod, container string) (shares settings, err error) {
	totals := map[corev1.ResourceName]float64{}
	for _, rule := range p.rules {
		if rule.load == nil || !serves(p.pod) {
			continue
		}
		loaded := rule.loadedContainers(p.pod)
		if !slices.Contains(loaded, container) {
			continue
		}
		pods, err := l.countServing(rule)
		if err != nil {
			return shares, fmt.Errorf("list the pods of PodRule %s: %w", rule.name, err)
		}
		for name := range rule.load.steps {
			if total, set := rule.load.at(name, l.now); set {
				totals[name] += total / float64(pods*len(loaded))
			}
		}
	}
	if cores, set := totals[corev1.ResourceCPU]; set {
		shares.cpu = coresQuantity(min(cores, maxUsage))
	}
	if bytes, set := totals[corev1.ResourceMemory]; set {
		shares.memory = resource.NewQuantity(int64(math.Round(min(bytes, maxUsage))), resource.BinarySI)
	}
	return shares, nil
}

// coresQuantity is in billionths, as metrics-server reports, where those fit in 64 bits.
func coresQuantity(cores float64) *resource.Quantity {
	if cores > 1e6 {
		return resource.NewQuantity(int64(math.Round(cores)), resource.DecimalSI)
	}
	return resource.NewScaledQuantity(int64(math.Round(cores*1e9)), resource.Nano)
}

func (l *Loads) countServing(rule *rule) (int, error) {
	if count, known := l.serving[rule]; known {
		return count, nil
	}
	namespace := metav1.NamespaceAll
	if len(rule.namespaces) == 1 {
		namespace = rule.namespaces[0]
	}
	pods, err := l.list(namespace, rule.selector)
	count := 0
	for index := range pods {
		if pod := &pods[index]; serves(pod) && rule.matches(pod) && len(rule.loadedContainers(pod)) > 0 {
			count++
		}
	}
	// The pod that is being measured serves, even if this list is newer and says otherwise.
	l.serving[rule] = max(count, 1)
	return l.serving[rule], err
}

// loadedContainers split their pod's share: the regular containers, or with images, those and the sidecars that match.
func (r *rule) loadedContainers(pod *corev1.Pod) (names []string) {
	for container, role := range containers(pod) {
		if r.images == nil && role == regular ||
			r.images != nil && (role == regular || IsSidecar(container)) && r.images.MatchString(container.Image) {
			names = append(names, container.Name)
		}
	}
	return names
}
