package command

import (
	"cmp"
	"maps"
	"math"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// reference matches what the kubelet expands in a command and in the value of a variable.
var reference = regexp.MustCompile(`\$\$|\$\([^)]*\)`)

// ForContainer follows the command of one of a pod's containers, in the environment that a kubelet would give it.
func ForContainer(pod *corev1.Pod, container *corev1.Container) (Outcome, bool) {
	if len(container.Command) == 0 && !startsProgram(container.Args) {
		return Outcome{}, false
	}
	env := containerEnv{values: map[string]string{}, bytesLeft: maxFuel}
	for _, source := range container.EnvFrom {
		env.hidden = append(env.hidden, source.Prefix)
	}
	for _, variable := range container.Env {
		if variable.ValueFrom == nil {
			env.values[variable.Name] = env.expand(variable.Value)
		} else {
			env.values[variable.Name] = downward(pod, container, variable.ValueFrom)
		}
	}
	argv := slices.Concat(container.Command, container.Args)
	for i, arg := range argv {
		argv[i] = env.expand(arg)
	}
	// The runtime adds this one, so the kubelet does not expand it.
	if _, set := env.values["HOSTNAME"]; !set {
		env.values["HOSTNAME"] = hostname(pod)
	}
	var pairs []string
	for _, name := range slices.Sorted(maps.Keys(env.values)) {
		pairs = append(pairs, name+"="+env.values[name])
	}
	return follow(argv, pairs, env.hidden)
}

// startsProgram tells a whole command, as an image with no entrypoint takes, from the arguments of an entrypoint.
func startsProgram(args []string) bool {
	return len(args) > 0 && (path.IsAbs(args[0]) || slices.Contains([]string{"sh", "bash", "sleep"}, args[0]))
}

func hostname(pod *corev1.Pod) string {
	const maxLength = 63
	if pod.Spec.HostNetwork {
		return cmp.Or(pod.Spec.NodeName, unknownMark)
	}
	if pod.Spec.HostnameOverride != nil {
		return *pod.Spec.HostnameOverride
	}
	name := cmp.Or(pod.Spec.Hostname, pod.Name)
	return strings.TrimRight(name[:min(len(name), maxLength)], "-.")
}

type containerEnv struct {
	values map[string]string
	hidden []string
	// bytesLeft is how many bytes references may still add.
	bytesLeft int
}

func (e *containerEnv) expand(text string) string {
	return reference.ReplaceAllStringFunc(text, func(match string) string {
		if match == "$$" {
			return "$"
		}
		name := match[2 : len(match)-1]
		value, set := e.values[name]
		if !set && !mayBeHidden(name, e.hidden) {
			return match
		}
		if e.bytesLeft -= len(value); !set || e.bytesLeft < 0 {
			return unknownMark
		}
		return value
	})
}

func downward(pod *corev1.Pod, container *corev1.Container, source *corev1.EnvVarSource) string {
	switch {
	case source.FieldRef != nil:
		return field(pod, source.FieldRef.FieldPath)
	case source.ResourceFieldRef != nil:
		return resource(pod, container, source.ResourceFieldRef)
	}
	return unknownMark
}

func field(pod *corev1.Pod, fieldPath string) string {
	name, key, _ := strings.Cut(strings.TrimSuffix(fieldPath, "']"), "['")
	var values []string
	switch name {
	case "metadata.labels":
		return pod.Labels[key]
	case "metadata.annotations":
		return pod.Annotations[key]
	case "metadata.name":
		return pod.Name
	case "metadata.namespace":
		return pod.Namespace
	case "metadata.uid":
		return string(pod.UID)
	case "spec.nodeName":
		return pod.Spec.NodeName
	case "spec.serviceAccountName":
		return pod.Spec.ServiceAccountName
	case "status.hostIP":
		values = append(values, pod.Status.HostIP)
	case "status.podIP":
		values = append(values, pod.Status.PodIP)
	case "status.hostIPs":
		for _, address := range pod.Status.HostIPs {
			values = append(values, address.IP)
		}
	case "status.podIPs":
		for _, address := range pod.Status.PodIPs {
			values = append(values, address.IP)
		}
	}
	return cmp.Or(strings.Join(values, ","), unknownMark)
}

func resource(pod *corev1.Pod, container *corev1.Container, selector *corev1.ResourceFieldSelector) string {
	for _, other := range slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers) {
		if other.Name == selector.ContainerName {
			container = &other
		}
	}
	kind, name, _ := strings.Cut(selector.Resource, ".")
	amount := container.Resources.Requests[corev1.ResourceName(name)]
	if kind == "limits" {
		if amount = container.Resources.Limits[corev1.ResourceName(name)]; amount.IsZero() {
			return unknownMark // It would be what the node has.
		}
	}
	value, divisor := amount.Value(), max(selector.Divisor.Value(), 1)
	if name == string(corev1.ResourceCPU) {
		value, divisor = amount.MilliValue(), cmp.Or(selector.Divisor.MilliValue(), 1000)
	}
	return strconv.FormatFloat(math.Ceil(float64(value)/float64(divisor)), 'f', 0, 64)
}
