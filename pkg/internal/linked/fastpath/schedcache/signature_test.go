package schedcache

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
)

func TestPodsThatDependOnOtherObjectsHaveNoSignature(t *testing.T) {
	requesting := func(name corev1.ResourceName) []corev1.Container {
		return []corev1.Container{{Resources: corev1.ResourceRequirements{Requests: corev1.ResourceList{name: resource.MustParse("1")}}}}
	}
	for name, spec := range map[string]corev1.PodSpec{
		"a device claim":       {ResourceClaims: []corev1.PodResourceClaim{{Name: "gpu"}}},
		"a volume claim":       {Volumes: []corev1.Volume{{VolumeSource: corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{}}}}},
		"an ephemeral volume":  {Volumes: []corev1.Volume{{VolumeSource: corev1.VolumeSource{Ephemeral: &corev1.EphemeralVolumeSource{}}}}},
		"an extended resource": {InitContainers: requesting("example.test/gpu")},
		"a class's resource":   {Containers: requesting("deviceclass.resource.kubernetes.io/gpu")},
	} {
		if _, ok := signatureOf(&corev1.Pod{Spec: spec}); ok {
			t.Errorf("a pod with %s has a signature", name)
		}
	}
	if _, ok := signatureOf(&corev1.Pod{Spec: corev1.PodSpec{Containers: requesting("cpu")}}); !ok {
		t.Error("a plain pod has no signature")
	}
}
