package snapshot

import (
	"maps"
	"slices"
	"strings"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// This file has the changes that some kinds need before the API server accepts a saved object.

// RemoveServerFields removes the metadata that only an API server sets.
func RemoveServerFields(object *unstructured.Unstructured) {
	remove(child(object.Object, "metadata"), "uid", "resourceVersion", "generation", "selfLink", "managedFields",
		"creationTimestamp", "deletionTimestamp", "deletionGracePeriodSeconds")
}

// ForCreate edits an object into one that can be created.
func ForCreate(object *unstructured.Unstructured) {
	spec := child(object.Object, "spec")
	switch kindOf(object) {
	case kindPod:
		remove(spec, "ephemeralContainers")
		unmergeLabelKeys(spec)
	case kindJob:
		// The server generates these from the new UID, and rejects other values.
		if spec["manualSelector"] != true {
			remove(spec, "selector")
			remove(child(spec, "template", "metadata", "labels"), "controller-uid", batchv1.ControllerUidLabel)
		}
	case kindSecret:
		// A token is valid only for the old UID of its ServiceAccount. The token controller issues a new one.
		if isToken(object) {
			remove(child(object.Object, "data"), corev1.ServiceAccountTokenKey, corev1.ServiceAccountRootCAKey, corev1.ServiceAccountNamespaceKey)
		}
	}
}

func isToken(secret *unstructured.Unstructured) bool {
	return text(secret, "type") == string(corev1.SecretTypeServiceAccountToken)
}

// unmergeLabelKeys removes the selector terms that the server added for
// matchLabelKeys. The server adds them again, and rejects duplicates.
func unmergeLabelKeys(spec fields) {
	terms := children(spec, "topologySpreadConstraints")
	for _, kind := range []string{"podAffinity", "podAntiAffinity"} {
		terms = append(terms, children(spec, "affinity", kind, "requiredDuringSchedulingIgnoredDuringExecution")...)
		for _, weighted := range children(spec, "affinity", kind, "preferredDuringSchedulingIgnoredDuringExecution") {
			terms = append(terms, child(weighted, "podAffinityTerm"))
		}
	}
	for _, term := range terms {
		selector := child(term, "labelSelector")
		for list, operator := range map[string]string{"matchLabelKeys": "In", "mismatchLabelKeys": "NotIn"} {
			keys, _, _ := unstructured.NestedStringSlice(term, list)
			if expressions, set := selector["matchExpressions"].([]any); set {
				selector["matchExpressions"] = slices.DeleteFunc(expressions, func(item any) bool {
					expression, _ := item.(fields)
					key, _ := expression["key"].(string)
					return expression["operator"] == operator && slices.Contains(keys, key)
				})
			}
		}
	}
}

// DropRejectedAllocation removes a Service's cluster IP or node ports if the cluster rejected them, so that it
// allocates new ones. It returns what to tell the user, or "" if it removed nothing.
func DropRejectedAllocation(object *unstructured.Unstructured, rejection error) string {
	spec, message := child(object.Object, "spec"), rejection.Error()
	switch {
	case kindOf(object) != kindService || !apierrors.IsInvalid(rejection):
	case (strings.Contains(message, "spec.clusterIP") || strings.Contains(message, "spec.ipFamil")) && (spec["clusterIP"] != nil || spec["ipFamilies"] != nil):
		headless := spec["clusterIP"] == corev1.ClusterIPNone
		if headless && spec["ipFamilies"] == nil {
			break
		}
		if remove(spec, "ipFamilies", "ipFamilyPolicy"); !headless {
			remove(spec, "clusterIP", "clusterIPs")
		}
		return "got another cluster IP or family, as its own is taken or outside --service-cidr"
	case strings.Contains(strings.ToLower(message), "nodeport"):
		had := spec["healthCheckNodePort"] != nil
		remove(spec, "healthCheckNodePort")
		for _, port := range children(spec, "ports") {
			had = had || port["nodePort"] != nil
			remove(port, "nodePort")
		}
		if had {
			return "got other node ports, as its own are taken or out of range"
		}
	}
	return ""
}

// forUpdate copies into object the fields that the cluster allocated to the live one, as they cannot change.
func forUpdate(object, live *unstructured.Unstructured) {
	spec, liveSpec := child(object.Object, "spec"), child(live.Object, "spec")
	switch kindOf(object) {
	case kindNode:
		if liveSpec["podCIDR"] != nil {
			copyKeys(spec, liveSpec, "podCIDR", "podCIDRs")
		}
	case kindService:
		if liveSpec["clusterIP"] != nil && spec["clusterIP"] != nil && liveSpec["clusterIP"] != corev1.ClusterIPNone && spec["clusterIP"] != corev1.ClusterIPNone {
			copyKeys(spec, liveSpec, "clusterIP", "clusterIPs", "ipFamilies", "ipFamilyPolicy")
		}
	case kindSecret:
		if isToken(object) {
			copyKeys(object.Object, live.Object, "data")
		}
	}
}

// statusFor returns the saved status as it applies to live, or nil if the server keeps that kind's status itself.
func statusFor(live, saved *unstructured.Unstructured) fields {
	status := child(saved.Object, "status")
	switch kindOf(saved) {
	case kindCRD, kindAPIService, kindNamespace:
		return nil
	case kindPod:
		copyKeys(status, child(live.Object, "status"), "qosClass")
	case kindJob:
		addInterimConditions(status)
	}
	// Generations restart at 1. Keep an up-to-date status up to date, and a stale one stale.
	for _, part := range append(children(status, "conditions"), status) {
		if observed, set := part["observedGeneration"].(int64); set && observed >= saved.GetGeneration() {
			part["observedGeneration"] = live.GetGeneration()
		} else if set {
			part["observedGeneration"] = max(live.GetGeneration()-1, 0)
		}
	}
	return status
}

// addInterimConditions is for Jobs that finished before Kubernetes 1.31. Without these
// conditions the status is rejected, and the Job would run again.
func addInterimConditions(status fields) {
	byType := map[batchv1.JobConditionType]fields{}
	for _, condition := range children(status, "conditions") {
		if kind, _ := condition["type"].(string); condition["status"] == "True" {
			byType[batchv1.JobConditionType(kind)] = condition
		}
	}
	for final, interim := range map[batchv1.JobConditionType]batchv1.JobConditionType{
		batchv1.JobComplete: batchv1.JobSuccessCriteriaMet, batchv1.JobFailed: batchv1.JobFailureTarget,
	} {
		if conditions, _ := status["conditions"].([]any); byType[final] != nil && byType[interim] == nil {
			added := maps.Clone(byType[final])
			added["type"] = string(interim)
			status["conditions"] = append([]any{added}, conditions...)
		}
	}
}
