// Package behavior decides how a pod's containers behave. In rising
// precedence it reads the defaults, the container's command, PodRules, the
// pod's annotations and those for one container. It sends no request itself.
package behavior

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/utils/ptr"

	"github.com/kwokctl/kwokctl/pkg/apis/kwokctl/v1alpha1"
	"github.com/kwokctl/kwokctl/pkg/internal/kinds/fault"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/pod/command"
)

const (
	prefix = v1alpha1.Group + "/"
	// kwokPrefix starts kwok's two annotations for usage.
	kwokPrefix = "kwok.x-k8s.io/"
)

// Defaults hold where neither a rule nor an annotation says otherwise.
type Defaults struct {
	FollowCommands, CheckReferences, ProbeTiming bool
	// Seed, with the names of a pod and its container, determines all random choices.
	Seed int64
}

// Pod is the behaviour of one pod.
type Pod struct {
	pod      *corev1.Pod
	defaults Defaults
	rules    []*rule
	// annotated holds the annotations for each container, and under "" those for all.
	annotated map[string]settings
	// status, if set, is newer than the pod's own.
	status *corev1.PodStatus
	// runs, if set, tells which images' containers are processes.
	runs func(image string) bool
}

// For returns the behaviour of pod, and a message for each bad value, which it ignores.
func For(pod *corev1.Pod, rules Rules, defaults Defaults) (Pod, []string) {
	p := Pod{pod: pod, defaults: defaults}
	var problems, keys []string
	for _, rule := range rules.sorted {
		switch {
		case !rule.matches(pod):
		case rule.problem != nil:
			problems = append(problems, fmt.Sprintf("PodRule %s: %v", rule.name, rule.problem))
		default:
			p.rules = append(p.rules, rule)
		}
	}
	for key := range pod.Annotations {
		if strings.HasPrefix(key, prefix) && !fault.OwnsAnnotation(key) || key == kwokPrefix+"usage-cpu" || key == kwokPrefix+"usage-memory" {
			keys = append(keys, key)
		}
	}
	slices.Sort(keys) // Ours sort after kwok's, and so win.
	for _, key := range keys {
		if err := p.annotate(key, pod.Annotations[key]); err != nil {
			problems = append(problems, fmt.Sprintf("annotation %s: %v", key, err))
		}
	}
	return p, problems
}

func (p *Pod) annotate(key, text string) error {
	_, name, _ := strings.Cut(key, "/")
	name, container, named := strings.Cut(name, ".")
	if spec, _ := p.find(container); named && spec == nil {
		return fmt.Errorf("the pod has no container %q", container)
	}
	if p.annotated == nil {
		p.annotated = map[string]settings{}
	}
	merged := p.annotated[container]
	err := merged.set(name, text)
	p.annotated[container] = merged
	return err
}

// WithStatus returns the behaviour of the pod once it has status, from which a command may read its addresses.
func (p Pod) WithStatus(status *corev1.PodStatus) Pod {
	p.status = status
	return p
}

// WithProcesses returns the behaviour of the pod if the containers of some images
// really run. Those end by themselves, unless a rule or an annotation ends them.
func (p Pod) WithProcesses(runs func(image string) bool) Pod {
	p.runs = runs
	return p
}

// Usage returns the cpu and memory that a container uses while it runs. A rule's load wins over any rule's usage.
func (p Pod) Usage(container string, loads *Loads) (corev1.ResourceList, error) {
	merged := p.settings(p.find(container))
	shares, err := loads.sharesOf(p, container)
	for _, stronger := range []settings{shares, p.annotated[""], p.annotated[container]} {
		merged.overlay(stronger)
	}
	return corev1.ResourceList{
		corev1.ResourceCPU:    ptr.Deref(merged.cpu, *resource.NewMilliQuantity(1, resource.DecimalSI)).DeepCopy(),
		corev1.ResourceMemory: ptr.Deref(merged.memory, *resource.NewQuantity(1<<20, resource.BinarySI)).DeepCopy(),
	}, err
}

// Log returns a container's log text, or else what its followed command prints
// in the run with the given restart count. It is false if there is neither.
func (p Pod) Log(container string, restartCount int32) ([]command.Line, bool) {
	spec, role := p.find(container)
	merged := p.settings(spec, role)
	var lines []command.Line
	if merged.log != nil {
		for line := range strings.Lines(*merged.log) {
			lines = append(lines, command.Line{Text: strings.TrimRight(line, "\r\n")})
		}
		return lines, true
	}
	outcome, followed := p.follow(spec, merged)
	if !followed {
		return nil, false
	}
	// A rule may end the run before the command has printed everything.
	end := p.Run(container, restartCount).RunTime
	return slices.DeleteFunc(outcome.Log, func(line command.Line) bool { return line.After > end }), true
}

// ChecksReferences reports whether a missing ConfigMap or Secret keeps a container from starting.
func (p Pod) ChecksReferences(container string) bool {
	return ptr.Deref(p.settings(p.find(container)).checkReferences, p.defaults.CheckReferences)
}

func (p Pod) follow(spec *corev1.Container, merged settings) (command.Outcome, bool) {
	if spec == nil || !ptr.Deref(merged.followCommands, p.defaults.FollowCommands) {
		return command.Outcome{}, false
	}
	pod := *p.pod
	pod.Status = *cmp.Or(p.status, &pod.Status)
	return command.ForContainer(&pod, spec)
}

func (p Pod) settings(spec *corev1.Container, role role) settings {
	var merged settings
	if spec == nil {
		return merged
	}
	podWide := func(all settings) {
		if role != regular {
			all = all.forHelpers()
		}
		merged.overlay(all)
	}
	for _, rule := range p.rules {
		if rule.images == nil {
			podWide(rule.settings)
		} else if rule.images.MatchString(spec.Image) {
			merged.overlay(rule.settings)
		}
	}
	podWide(p.annotated[""])
	merged.overlay(p.annotated[spec.Name])
	return merged
}

type role int

const (
	regular role = iota
	initializer
	// companion is a sidecar or an ephemeral container.
	companion
)

func (p Pod) find(name string) (*corev1.Container, role) {
	for container, role := range containers(p.pod) {
		if container.Name == name {
			return container, role
		}
	}
	return nil, regular
}

func containers(pod *corev1.Pod) iter.Seq2[*corev1.Container, role] {
	return func(yield func(*corev1.Container, role) bool) {
		for i := range pod.Spec.Containers {
			if !yield(&pod.Spec.Containers[i], regular) {
				return
			}
		}
		for i := range pod.Spec.InitContainers {
			container, role := &pod.Spec.InitContainers[i], initializer
			if IsSidecar(container) {
				role = companion
			}
			if !yield(container, role) {
				return
			}
		}
		for i := range pod.Spec.EphemeralContainers {
			if !yield((*corev1.Container)(&pod.Spec.EphemeralContainers[i].EphemeralContainerCommon), companion) {
				return
			}
		}
	}
}

// IsSidecar reports whether an init container keeps running beside the others.
func IsSidecar(container *corev1.Container) bool {
	return ptr.Deref(container.RestartPolicy, "") == corev1.ContainerRestartPolicyAlways
}
