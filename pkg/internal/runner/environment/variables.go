// Package environment works out what a kubelet tells a container about its pod and its cluster:
// the variables, the host name, and the files that configure name resolution.
package environment

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	corehelper "k8s.io/kubernetes/pkg/apis/core/v1/helper"
	"k8s.io/kubernetes/pkg/kubelet/envvars"
	"k8s.io/kubernetes/third_party/forked/golang/expansion"
)

// Variables returns a container's variables as NAME=value, sorted by name. Its env overrides its envFrom, which
// overrides the Service variables. The pod's status must have its addresses. An error is the message of a CreateContainerConfigError.
func Variables(ctx context.Context, client kubernetes.Interface, pod *corev1.Pod, container *corev1.Container, volumes Volumes) ([]string, error) {
	values, err := serviceVariables(ctx, client, pod)
	if err != nil {
		return nil, err
	}
	from := &sources{client: client, pod: pod, container: container, volumes: volumes, objects: map[object]map[string]string{}}
	for _, source := range container.EnvFrom {
		data, err := from.allKeys(ctx, source)
		if err != nil {
			return nil, err
		}
		for key, value := range data {
			values[source.Prefix+key] = value
		}
	}
	for _, variable := range container.Env {
		if variable.Value != "" || variable.ValueFrom == nil {
			values[variable.Name] = expansion.Expand(variable.Value, expansion.MappingFuncFor(values))
			continue
		}
		value, found, err := from.value(ctx, variable.ValueFrom)
		if err != nil {
			return nil, err
		}
		if found {
			values[variable.Name] = value
		}
	}
	env := make([]string, 0, len(values))
	for _, name := range slices.Sorted(maps.Keys(values)) {
		env = append(env, name+"="+values[name])
	}
	return env, nil
}

// Expand replaces each $(NAME) in words by its last value in env. It keeps one that env lacks, and $$ stands for $.
func Expand(words, env []string) []string {
	values := make(map[string]string, len(env))
	for _, variable := range env {
		name, value, _ := strings.Cut(variable, "=")
		values[name] = value
	}
	expanded := slices.Clone(words)
	for i, word := range words {
		expanded[i] = expansion.Expand(word, expansion.MappingFuncFor(values))
	}
	return expanded
}

// serviceVariables describes the API server's Service and, unless the pod declines them, those of its namespace.
func serviceVariables(ctx context.Context, client kubernetes.Interface, pod *corev1.Pod) (map[string]string, error) {
	apiServer, err := client.CoreV1().Services(metav1.NamespaceDefault).Get(ctx, "kubernetes", metav1.GetOptions{})
	if err != nil {
		return nil, fmt.Errorf("read the API server's Service: %w", err)
	}
	byName := map[string]*corev1.Service{apiServer.Name: apiServer}
	if links := pod.Spec.EnableServiceLinks; links == nil || *links {
		list, err := client.CoreV1().Services(pod.Namespace).List(ctx, metav1.ListOptions{})
		if err != nil {
			return nil, fmt.Errorf("list the Services of namespace %s: %w", pod.Namespace, err)
		}
		for _, service := range list.Items {
			if corehelper.IsServiceIPSet(&service) {
				byName[service.Name] = &service
			}
		}
	}
	values := map[string]string{}
	for _, variable := range envvars.FromServices(slices.Collect(maps.Values(byName))) {
		values[variable.Name] = variable.Value
	}
	return values, nil
}
