package behavior

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/kwokctl/kwokctl/pkg/apis/kwokctl/v1alpha1"
	"github.com/kwokctl/kwokctl/pkg/internal/kinds/imagepattern"
)

// Rules are compiled PodRules. The zero value holds none.
type Rules struct {
	// sorted is in rising precedence.
	sorted []*rule
}

type rule struct {
	name       string
	namespaces []string
	selector   labels.Selector
	images     *regexp.Regexp // nil for every container
	settings   settings
	load       *load // nil for none
	problem    error
}

// Compile prepares rules for For. If two set the same field, the first by name wins.
func Compile(rules []*v1alpha1.PodRule) Rules {
	sorted := make([]*rule, len(rules))
	for i, source := range rules {
		sorted[i] = compile(source)
	}
	slices.SortFunc(sorted, func(a, b *rule) int { return strings.Compare(b.name, a.name) })
	return Rules{sorted}
}

// Check returns what is wrong with a rule. Such a rule sets nothing.
func Check(rule *v1alpha1.PodRule) error { return compile(rule).problem }

func compile(source *v1alpha1.PodRule) *rule {
	spec := &source.Spec
	r := &rule{name: source.Name, namespaces: spec.Namespaces, selector: labels.Everything(), settings: settings{
		exitCode: spec.ExitCode, failurePercent: spec.FailurePercent, log: spec.Log,
		imagePullFailure: spec.ImagePullFailure, neverReady: spec.NeverReady,
		followCommands: spec.FollowCommands, checkReferences: spec.CheckReferences, probeTiming: spec.ProbeTiming,
	}}
	var problems []string
	check := func(field string, err error) {
		if err != nil {
			problems = append(problems, fmt.Sprintf("spec.%s: %v", field, err))
		}
	}
	set := func(field, annotation, text string) {
		if text != "" {
			check(field, r.settings.set(annotation, text))
		}
	}
	var err error
	if spec.Selector != nil {
		if r.selector, err = metav1.LabelSelectorAsSelector(spec.Selector); err != nil {
			r.selector = labels.Nothing()
			check("selector", err)
		}
	}
	if len(spec.Images) > 0 {
		r.images, err = imagepattern.Compile(spec.Images...)
		check("images", err)
	}
	set("startDelay", "start-delay", string(spec.StartDelay))
	set("readinessDelay", "readiness-delay", string(spec.ReadinessDelay))
	set("runTime", "run-time", string(spec.RunTime))
	set("shutdownTime", "shutdown-time", string(spec.ShutdownTime))
	set("exitReason", "exit-reason", spec.ExitReason)
	for _, name := range slices.Sorted(maps.Keys(spec.Usage)) {
		if quantity := spec.Usage[name]; name == corev1.ResourceCPU || name == corev1.ResourceMemory {
			set("usage."+string(name), "usage-"+string(name), quantity.String())
		} else {
			check("usage", fmt.Errorf("want cpu or memory, found %.64q", name))
		}
	}
	if r.load, err = compileLoad(source); err != nil {
		problems = append(problems, err.Error())
	}
	if len(problems) > 0 {
		r.problem = errors.New(strings.Join(problems, "; "))
	}
	return r
}

func (r *rule) matches(pod *corev1.Pod) bool {
	if len(r.namespaces) > 0 && !slices.Contains(r.namespaces, pod.Namespace) || !r.selector.Matches(labels.Set(pod.Labels)) {
		return false
	}
	for container := range containers(pod) {
		if r.images == nil || r.images.MatchString(container.Image) {
			return true
		}
	}
	return false
}
