package scale

import (
	"errors"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/kubernetes"
)

func podResource() Resource {
	return Resource{
		defaults: `{
			"containers": [{"name": "container-0", "image": "busybox"}],
			"initContainers": [],
			"hostNetwork": false,
			"nodeName": ""
		}`,
		bind:       bindPod,
		namespaced: true,
		collection: func(client kubernetes.Interface, namespace string) collection {
			return collectionOf(client.CoreV1().Pods(namespace))
		},
	}
}

type podParams struct {
	Containers     []containerParams `json:"containers"`
	InitContainers []containerParams `json:"initContainers"`
	HostNetwork    bool              `json:"hostNetwork"`
	NodeName       string            `json:"nodeName"`
}

type containerParams struct {
	Name      string `json:"name"`
	Image     string `json:"image"`
	Resources struct {
		Requests quantities `json:"requests"`
		Limits   quantities `json:"limits"`
	} `json:"resources"`
}

func bindPod(data []byte) (renderFunc, error) {
	var params podParams
	err := decodeParams(data, &params, "containers and initContainers (name, image, resources.requests, resources.limits), hostNetwork and nodeName")
	if err != nil {
		return nil, err
	}
	if len(params.Containers) == 0 {
		return nil, errors.New("containers: a pod needs at least one")
	}
	if params.NodeName != "" && len(validation.IsDNS1123Subdomain(params.NodeName)) > 0 {
		return nil, fmt.Errorf("nodeName: %q cannot be a node's name", params.NodeName)
	}
	spec := corev1.PodSpec{HostNetwork: params.HostNetwork, NodeName: params.NodeName}
	names := map[string]bool{}
	if spec.Containers, err = containers("containers", params.Containers, names); err != nil {
		return nil, err
	}
	if spec.InitContainers, err = containers("initContainers", params.InitContainers, names); err != nil {
		return nil, err
	}
	return func(identity) (object, error) {
		return &corev1.Pod{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Pod"}, Spec: *spec.DeepCopy()}, nil
	}, nil
}

// containers converts one list. names collects the names used in the pod so far.
func containers(path string, list []containerParams, names map[string]bool) ([]corev1.Container, error) {
	var converted []corev1.Container
	for i, params := range list {
		container, err := params.container()
		if err == nil && names[params.Name] {
			err = fmt.Errorf("name: %q is used twice", params.Name)
		}
		if err != nil {
			return nil, fmt.Errorf("%s[%d].%w", path, i, err)
		}
		names[params.Name] = true
		converted = append(converted, container)
	}
	return converted, nil
}

// container returns errors that begin with the path of the invalid field.
func (p containerParams) container() (corev1.Container, error) {
	if len(validation.IsDNS1123Label(p.Name)) > 0 {
		return corev1.Container{}, fmt.Errorf("name: got %q, want 1 to 63 lower-case letters, digits and inner '-'", p.Name)
	}
	if p.Image == "" || p.Image != strings.TrimSpace(p.Image) {
		return corev1.Container{}, fmt.Errorf("image: got %q, want an image's name", p.Image)
	}
	names := []string{"cpu", "memory", "ephemeral-storage", "hugepages-*"}
	requests, err := p.Resources.Requests.parse("resources.requests", names...)
	if err != nil {
		return corev1.Container{}, err
	}
	limits, err := p.Resources.Limits.parse("resources.limits", names...)
	if err != nil {
		return corev1.Container{}, err
	}
	for name, limit := range limits {
		if request := requests[name]; request.Cmp(limit) > 0 {
			return corev1.Container{}, fmt.Errorf("resources.requests.%s: %s is above its limit of %s", name, &request, &limit)
		}
	}
	return corev1.Container{
		Name:      p.Name,
		Image:     p.Image,
		Resources: corev1.ResourceRequirements{Requests: requests, Limits: withFallback(limits, requests)},
	}, nil
}
