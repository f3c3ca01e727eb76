package recording

import (
	"maps"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// WorkloadResources are those that a recording of workloads has by default.
func WorkloadResources() []string {
	return []string{"deployments.apps", "replicasets.apps", "statefulsets.apps", "daemonsets.apps", "cronjobs.batch", "jobs.batch", "pods", "priorityclasses.scheduling.k8s.io"}
}

// reduce cuts an object down to what a replay of workloads reads. It returns false if that is nothing.
// recorded tells which kinds the file has, as a pod of any other owner has to be replayed itself.
func reduce(object *unstructured.Unstructured, recorded func(schema.GroupKind) bool) bool {
	metadata, _ := object.Object["metadata"].(map[string]any)
	status, _ := object.Object["status"].(map[string]any)
	annotations, _ := metadata["annotations"].(map[string]any)
	keep(metadata, "name", "namespace", "uid", "labels", "annotations", "ownerReferences", "creationTimestamp", "deletionTimestamp")
	delete(annotations, corev1.LastAppliedConfigAnnotation)

	var ownerKind schema.GroupKind
	if owner := metav1.GetControllerOfNoCopy(object); owner != nil {
		ownerKind = schema.FromAPIVersionAndKind(owner.APIVersion, owner.Kind).GroupKind()
	}
	switch object.GroupVersionKind().GroupKind().String() {
	case "ReplicaSet.apps":
		delete(object.Object, "status")
		return ownerKind.String() != "Deployment.apps"
	case "Job.batch":
		keep(status, "succeeded", "conditions")
		keepInEach(status["conditions"], "type", "status")
	case "Pod":
		keep(status, "phase", "reason", "containerStatuses", "initContainerStatuses")
		reduceContainers(status["containerStatuses"])
		reduceContainers(status["initContainerStatuses"])
		if recorded(ownerKind) && (ownerKind.Kind != "ReplicaSet" || recorded(schema.GroupKind{Group: "apps", Kind: "Deployment"})) {
			labels, _ := metadata["labels"].(map[string]any)
			keep(labels, appsv1.DefaultDeploymentUniqueLabelKey)
			keep(annotations, batchv1.JobCompletionIndexAnnotation)
			delete(object.Object, "spec")
		}
	case "Node":
		keep(status, "capacity", "allocatable")
	default:
		delete(object.Object, "status")
	}
	return true
}

func reduceContainers(statuses any) {
	for _, container := range keepInEach(statuses, "name", "state") {
		state, _ := container["state"].(map[string]any)
		terminated, _ := state["terminated"].(map[string]any)
		keep(state, "running", "terminated")
		keep(terminated, "startedAt", "finishedAt", "exitCode", "reason")
	}
}

func keep(fields map[string]any, keys ...string) {
	maps.DeleteFunc(fields, func(key string, _ any) bool { return !slices.Contains(keys, key) })
}

func keepInEach(list any, keys ...string) (kept []map[string]any) {
	items, _ := list.([]any)
	for _, item := range items {
		fields, _ := item.(map[string]any)
		keep(fields, keys...)
		kept = append(kept, fields)
	}
	return kept
}
