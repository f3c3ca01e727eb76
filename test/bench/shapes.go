package main

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	gpu         = "nvidia.com/gpu"
	gpusPerNode = 16
)

// podTemplate is a small server's, with the label app=name.
func podTemplate(name string) corev1.PodTemplateSpec {
	requests := corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("100m"), corev1.ResourceMemory: resource.MustParse("128Mi")}
	return corev1.PodTemplateSpec{
		ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{"app": name}},
		Spec: corev1.PodSpec{Containers: []corev1.Container{
			{Name: "web", Image: "example.test/web:1", Resources: corev1.ResourceRequirements{Requests: requests}},
		}},
	}
}

func selectorOf(pod *corev1.PodTemplateSpec) *metav1.LabelSelector {
	return &metav1.LabelSelector{MatchLabels: pod.Labels}
}

func withGPUs(count int64) func(*corev1.PodTemplateSpec) {
	return func(pod *corev1.PodTemplateSpec) {
		pod.Spec.Containers[0].Resources.Limits = corev1.ResourceList{gpu: *resource.NewQuantity(count, resource.DecimalSI)}
	}
}

func spreadBy(key string, otherwise corev1.UnsatisfiableConstraintAction) func(*corev1.PodTemplateSpec) {
	return func(pod *corev1.PodTemplateSpec) {
		pod.Spec.TopologySpreadConstraints = []corev1.TopologySpreadConstraint{
			{MaxSkew: 1, TopologyKey: key, WhenUnsatisfiable: otherwise, LabelSelector: selectorOf(pod)},
		}
	}
}

func sameHost(pod *corev1.PodTemplateSpec) corev1.PodAffinityTerm {
	return corev1.PodAffinityTerm{TopologyKey: corev1.LabelHostname, LabelSelector: selectorOf(pod)}
}

func preferApart(pod *corev1.PodTemplateSpec) {
	pod.Spec.Affinity = &corev1.Affinity{PodAntiAffinity: &corev1.PodAntiAffinity{
		PreferredDuringSchedulingIgnoredDuringExecution: []corev1.WeightedPodAffinityTerm{{Weight: 100, PodAffinityTerm: sameHost(pod)}},
	}}
}

func requireApart(pod *corev1.PodTemplateSpec) {
	pod.Spec.Affinity = &corev1.Affinity{PodAntiAffinity: &corev1.PodAntiAffinity{
		RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{sameHost(pod)},
	}}
}
