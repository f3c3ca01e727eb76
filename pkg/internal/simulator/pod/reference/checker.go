// Package reference finds the claims, ConfigMaps, Secrets and keys that a pod
// needs and the cluster lacks, and reports them with a kubelet's messages.
package reference

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/metadata"
	"k8s.io/utils/ptr"
)

// Checker watches a kind only once a pod has needed it.
type Checker struct{ configMaps, secrets, claims *catalog }

// NewChecker returns a Checker. It sends no request.
func NewChecker(client coreclient.CoreV1Interface, metadataClient metadata.Interface) *Checker {
	return &Checker{
		claims: newClaims(client, metadataClient),
		configMaps: newCatalog("ConfigMap", metadataClient, func(ctx context.Context, namespace, name string) (contents, error) {
			object, err := client.ConfigMaps(namespace).Get(ctx, name, metav1.GetOptions{})
			if err != nil {
				return contents{}, err
			}
			return contents{object.ResourceVersion, slices.AppendSeq(slices.Collect(maps.Keys(object.Data)), maps.Keys(object.BinaryData))}, nil
		}),
		secrets: newCatalog("Secret", metadataClient, func(ctx context.Context, namespace, name string) (contents, error) {
			object, err := client.Secrets(namespace).Get(ctx, name, metav1.GetOptions{})
			if err != nil {
				return contents{}, err
			}
			return contents{object.ResourceVersion, slices.Collect(maps.Keys(object.Data))}, nil
		}),
	}
}

// Run keeps the watches until ctx ends.
func (c *Checker) Run(ctx context.Context) {
	var running sync.WaitGroup
	running.Go(func() { c.configMaps.run(ctx) })
	running.Go(func() { c.secrets.run(ctx) })
	running.Go(func() { c.claims.run(ctx) })
	running.Wait()
}

// need is an object and some of its keys.
type need struct {
	catalog  *catalog
	name     string
	keys     []string
	optional *bool
}

// MissingEnv says what the environment of a container lacks, or gives "".
func (c *Checker) MissingEnv(ctx context.Context, pod *corev1.Pod, container *corev1.Container) (string, error) {
	var needs []need
	for _, from := range container.EnvFrom {
		if ref := from.ConfigMapRef; ref != nil {
			needs = append(needs, need{c.configMaps, ref.Name, nil, ref.Optional})
		} else if ref := from.SecretRef; ref != nil {
			needs = append(needs, need{c.secrets, ref.Name, nil, ref.Optional})
		}
	}
	for _, variable := range container.Env {
		if from := ptr.Deref(variable.ValueFrom, corev1.EnvVarSource{}); from.ConfigMapKeyRef != nil {
			ref := from.ConfigMapKeyRef
			needs = append(needs, need{c.configMaps, ref.Name, []string{ref.Key}, ref.Optional})
		} else if ref := from.SecretKeyRef; ref != nil {
			needs = append(needs, need{c.secrets, ref.Name, []string{ref.Key}, ref.Optional})
		}
	}
	return unmet(ctx, pod, needs, func(n need, key string) string {
		return fmt.Sprintf("couldn't find key %s in %s %s/%s", key, n.catalog.kind, pod.Namespace, n.name)
	})
}

// Unmountable says what a volume that a container mounts lacks, or gives "".
func (c *Checker) Unmountable(ctx context.Context, pod *corev1.Pod, container *corev1.Container) (string, error) {
	for i := range pod.Spec.Volumes {
		volume := &pod.Spec.Volumes[i]
		if !slices.ContainsFunc(container.VolumeMounts, func(mount corev1.VolumeMount) bool { return mount.Name == volume.Name }) {
			continue
		}
		lack, err := unmet(ctx, pod, c.volumeNeeds(volume), func(n need, key string) string {
			if n.catalog == c.secrets {
				return "references non-existent secret key: " + key
			}
			return "configmap references non-existent config key: " + key
		})
		if err != nil {
			return "", err
		} else if lack != "" {
			return fmt.Sprintf("MountVolume.SetUp failed for volume %q : %s", volume.Name, lack), nil
		}
	}
	return "", nil
}

func (c *Checker) volumeNeeds(volume *corev1.Volume) (needs []need) {
	add := func(catalog *catalog, name string, items []corev1.KeyToPath, optional *bool) {
		n := need{catalog: catalog, name: name, optional: optional}
		for _, item := range items {
			n.keys = append(n.keys, item.Key)
		}
		needs = append(needs, n)
	}
	switch {
	case volume.ConfigMap != nil:
		add(c.configMaps, volume.ConfigMap.Name, volume.ConfigMap.Items, volume.ConfigMap.Optional)
	case volume.Secret != nil:
		add(c.secrets, volume.Secret.SecretName, volume.Secret.Items, volume.Secret.Optional)
	case volume.Projected != nil:
		for _, source := range volume.Projected.Sources {
			if ref := source.ConfigMap; ref != nil {
				add(c.configMaps, ref.Name, ref.Items, ref.Optional)
			} else if ref := source.Secret; ref != nil {
				add(c.secrets, ref.Name, ref.Items, ref.Optional)
			}
		}
	}
	return needs
}

// unmet describes the first of needs that is not met.
func unmet(ctx context.Context, pod *corev1.Pod, needs []need, noKey func(need, string) string) (string, error) {
	for _, n := range needs {
		if ptr.Deref(n.optional, false) {
			continue
		}
		// An object that was created just before the pod may not be in the cache yet.
		exists, key, err := n.catalog.lookup(ctx, pod.Namespace, n.name, n.keys, pod.Status.StartTime == nil)
		switch {
		case err != nil:
			return "", fmt.Errorf("read %s %s: %w", n.catalog.kind, n.name, err)
		case !exists:
			return fmt.Sprintf("%s %q not found", n.catalog.singular, n.name), nil
		case key != "":
			return noKey(n, key), nil
		}
	}
	return "", nil
}
