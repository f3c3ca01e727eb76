package environment

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	podresource "k8s.io/kubernetes/pkg/api/v1/resource"
	"k8s.io/kubernetes/pkg/fieldpath"
	envfile "k8s.io/kubernetes/pkg/kubelet/util/env"
	"k8s.io/utils/ptr"
)

// maxEnvFileSize bounds the memory that a file which a container wrote can cost the daemon.
const maxEnvFileSize = 1 << 20

// Volumes gives fileKeyRef the files of a pod's volumes.
type Volumes interface {
	// Open opens a regular file of a volume for reading.
	Open(volume, path string) (*os.File, error)
}

const (
	configMapKind = "ConfigMap"
	secretKind    = "Secret"
)

// object is a ConfigMap or Secret of the pod's namespace.
type object struct{ kind, name string }

// sources reads the values that one container's variables refer to.
type sources struct {
	client    kubernetes.Interface
	pod       *corev1.Pod
	container *corev1.Container
	volumes   Volumes
	// objects has those read so far, so that all variables come from one version of each.
	objects     map[object]map[string]string
	allocatable corev1.ResourceList
}

func (s *sources) allKeys(ctx context.Context, source corev1.EnvFromSource) (map[string]string, error) {
	switch {
	case source.ConfigMapRef != nil:
		return s.data(ctx, object{configMapKind, source.ConfigMapRef.Name}, source.ConfigMapRef.Optional)
	case source.SecretRef != nil:
		return s.data(ctx, object{secretKind, source.SecretRef.Name}, source.SecretRef.Optional)
	}
	return nil, nil
}

// value is not found, without an error, if an optional source is missing.
func (s *sources) value(ctx context.Context, source *corev1.EnvVarSource) (value string, found bool, err error) {
	switch {
	case source.ConfigMapKeyRef != nil:
		ref := source.ConfigMapKeyRef
		return s.key(ctx, object{configMapKind, ref.Name}, ref.Key, ref.Optional)
	case source.SecretKeyRef != nil:
		ref := source.SecretKeyRef
		return s.key(ctx, object{secretKind, ref.Name}, ref.Key, ref.Optional)
	case source.FileKeyRef != nil:
		return s.fileKey(source.FileKeyRef)
	case source.FieldRef != nil:
		value, err = podField(s.pod, source.FieldRef.FieldPath)
	case source.ResourceFieldRef != nil:
		value, err = s.resource(ctx, source.ResourceFieldRef)
	}
	return value, true, err
}

func (s *sources) key(ctx context.Context, from object, key string, optional *bool) (value string, found bool, err error) {
	data, err := s.data(ctx, from, optional)
	if err != nil {
		return "", false, err
	}
	if value, found = data[key]; !found && !ptr.Deref(optional, false) {
		return "", false, fmt.Errorf("couldn't find key %s in %s %s/%s", key, from.kind, s.pod.Namespace, from.name)
	}
	return value, found, nil
}

func (s *sources) data(ctx context.Context, from object, optional *bool) (map[string]string, error) {
	if data, ok := s.objects[from]; ok {
		return data, nil
	}
	data, err := s.fetch(ctx, from)
	if apierrors.IsNotFound(err) && ptr.Deref(optional, false) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	s.objects[from] = data
	return data, nil
}

func (s *sources) fetch(ctx context.Context, from object) (map[string]string, error) {
	if from.kind == configMapKind {
		configMap, err := s.client.CoreV1().ConfigMaps(s.pod.Namespace).Get(ctx, from.name, metav1.GetOptions{})
		if err != nil {
			return nil, err
		}
		return configMap.Data, nil
	}
	secret, err := s.client.CoreV1().Secrets(s.pod.Namespace).Get(ctx, from.name, metav1.GetOptions{})
	if err != nil {
		return nil, err
	}
	data := make(map[string]string, len(secret.Data))
	for key, value := range secret.Data {
		data[key] = string(value)
	}
	return data, nil
}

// fileKey treats an empty value as a missing one, as a kubelet does.
func (s *sources) fileKey(ref *corev1.FileKeySelector) (value string, found bool, err error) {
	optional := ptr.Deref(ref.Optional, false)
	value, err = s.parseFile(ref)
	switch {
	case errors.Is(err, os.ErrNotExist) && optional:
		return "", false, nil
	case err != nil:
		return "", false, fmt.Errorf("couldn't parse env file %q of volume %q: %w", ref.Path, ref.VolumeName, err)
	case value == "" && !optional:
		return "", false, fmt.Errorf("environment variable key %q not found in file %q", ref.Key, ref.Path)
	}
	return value, value != "", nil
}

func (s *sources) parseFile(ref *corev1.FileKeySelector) (string, error) {
	file, err := s.volumes.Open(ref.VolumeName, ref.Path)
	if err != nil {
		return "", err
	}
	defer func() { _ = file.Close() }()
	if info, err := file.Stat(); err != nil {
		return "", err
	} else if info.Size() > maxEnvFileSize {
		return "", errors.New("it is larger than 1 MiB")
	}
	// The parser takes a path. Unlike the file's own, a container cannot replace this one by a link.
	return envfile.ParseEnv(fmt.Sprintf("/dev/fd/%d", file.Fd()), ref.Key)
}

// resource takes a limit that the container lacks from the pod, or else from the node.
func (s *sources) resource(ctx context.Context, ref *corev1.ResourceFieldSelector) (string, error) {
	if s.allocatable == nil {
		node, err := s.client.CoreV1().Nodes().Get(ctx, s.pod.Spec.NodeName, metav1.GetOptions{})
		if err != nil {
			return "", fmt.Errorf("read the node's allocatable resources: %w", err)
		}
		s.allocatable = node.Status.Allocatable
	}
	defaults := corev1.ResourceList{}
	maps.Copy(defaults, s.allocatable)
	for name, limit := range ptr.Deref(s.pod.Spec.Resources, corev1.ResourceRequirements{}).Limits {
		if !limit.IsZero() {
			defaults[name] = limit
		}
	}
	if ref.ContainerName != "" {
		return podresource.ExtractResourceValueByContainerNameAndNodeAllocatable(ref, s.pod, ref.ContainerName, defaults)
	}
	container := s.container.DeepCopy()
	podresource.MergeContainerResourceLimits(container, defaults)
	return podresource.ExtractContainerResourceValue(ref, container)
}

func podField(pod *corev1.Pod, path string) (string, error) {
	switch path {
	case "spec.nodeName", "spec.host":
		return pod.Spec.NodeName, nil
	case "spec.serviceAccountName":
		return pod.Spec.ServiceAccountName, nil
	case "status.hostIP":
		return pod.Status.HostIP, nil
	case "status.hostIPs":
		var addresses []string
		for _, address := range pod.Status.HostIPs {
			addresses = append(addresses, address.IP)
		}
		return cmp.Or(strings.Join(addresses, ","), pod.Status.HostIP), nil
	case "status.podIP":
		return pod.Status.PodIP, nil
	case "status.podIPs":
		return strings.Join(podIPs(pod), ","), nil
	}
	return fieldpath.ExtractFieldPathAsString(pod, path)
}

func podIPs(pod *corev1.Pod) []string {
	var addresses []string
	for _, address := range pod.Status.PodIPs {
		addresses = append(addresses, address.IP)
	}
	return addresses
}
