package workload

import (
	"maps"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kwokctl/kwokctl/pkg/internal/ops/replay/trace"
	"github.com/kwokctl/kwokctl/pkg/internal/ops/snapshot"
)

const kueueQueueLabel = "kueue.x-k8s.io/queue-name"

// fields is a decoded JSON object, of a kind that may be known only to the cluster.
type fields = map[string]any

// child is the object at path, not a copy, or nil.
func child(parent fields, path ...string) fields {
	for _, key := range path {
		parent, _ = parent[key].(fields)
	}
	return parent
}

func text(parent fields, path ...string) string {
	value, _, _ := unstructured.NestedString(parent, path...)
	return value
}

func keep(from fields, keys ...string) {
	maps.DeleteFunc(from, func(key string, _ any) bool { return !slices.Contains(keys, key) })
}

func remove(from fields, keys ...string) {
	for _, key := range keys {
		delete(from, key)
	}
}

// clean removes what the source's API server and controllers have written to a state of o.
func clean(current *unstructured.Unstructured, o *object) {
	metadata, spec := child(current.Object, "metadata"), child(current.Object, "spec")
	keep(metadata, "name", "namespace", "labels", "annotations")
	remove(child(metadata, "annotations"), corev1.LastAppliedConfigAnnotation, "deployment.kubernetes.io/revision", appsv1.DeprecatedTemplateGeneration)
	snapshot.ForCreate(current)
	for pod := range trace.PodsOf(current.Object) {
		remove(child(pod, "metadata"), "creationTimestamp")
	}
	switch o.Kind.String() {
	case "Pod":
		cleanPod(current, o)
	case "Job.batch":
		remove(child(metadata, "labels"), "controller-uid", batchv1.ControllerUidLabel)
		if completions, set := spec["completions"].(int64); set {
			spec["completions"] = max(completions-o.succeeded, min(completions, 1))
		}
		// Whether it waits is for the Kueue of the replay to decide, if there is one.
		if current.GetLabels()[kueueQueueLabel] != "" {
			keepFirstSpec(current, o)
			delete(child(current.Object, "spec"), "suspend")
		}
	case "Node":
		cleanNode(current)
	case "Service":
		cleanService(spec)
	case "PersistentVolume":
		delete(spec, "claimRef")
	case "PersistentVolumeClaim":
		delete(spec, "volumeName")
		maps.DeleteFunc(child(metadata, "annotations"), func(key string, _ any) bool {
			return strings.HasPrefix(key, "pv.kubernetes.io/") || strings.HasPrefix(key, "volume.")
		})
	}
	if o.Kind.String() != "Node" {
		delete(current.Object, "status")
	}
	for _, key := range []string{"labels", "annotations"} {
		if len(child(metadata, key)) == 0 {
			delete(metadata, key)
		}
	}
}

func keepFirstSpec(current *unstructured.Unstructured, o *object) {
	if len(o.states) > 0 {
		current.Object["spec"] = o.states[0].decode().Object["spec"]
	}
}

// cleanPod keeps a pod's first spec, so that its binding is no change. Only its scheduling gates follow.
func cleanPod(current *unstructured.Unstructured, o *object) {
	gates := child(current.Object, "spec")["schedulingGates"]
	keepFirstSpec(current, o)
	spec := child(current.Object, "spec")
	if gates == nil || current.GetLabels()[kueueQueueLabel] != "" {
		delete(spec, "schedulingGates")
	} else if spec != nil {
		spec["schedulingGates"] = gates
	}
}

func cleanNode(node *unstructured.Unstructured) {
	spec := child(node.Object, "spec")
	keep(child(node.Object, "status"), "capacity", "allocatable")
	remove(child(node.Object, "metadata", "annotations"), "kwokctl.dev/record", "kwokctl.dev/pod-ranges", "node.alpha.kubernetes.io/ttl")
	remove(spec, "podCIDR", "podCIDRs")
	taints, _ := spec["taints"].([]any)
	taints = slices.DeleteFunc(taints, func(item any) bool {
		taint, _ := item.(fields)
		return strings.HasPrefix(text(taint, "key"), "node.kubernetes.io/")
	})
	if delete(spec, "taints"); len(taints) > 0 {
		spec["taints"] = taints
	}
}

func cleanService(spec fields) {
	if spec["clusterIP"] != corev1.ClusterIPNone {
		remove(spec, "clusterIP", "clusterIPs")
	}
	remove(spec, "ipFamilies", "ipFamilyPolicy", "healthCheckNodePort")
	ports, _ := spec["ports"].([]any)
	for _, port := range ports {
		port, _ := port.(fields)
		delete(port, "nodePort")
	}
}
