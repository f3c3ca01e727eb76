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

// This file holds what single kinds need so that the API server takes back what it once gave out.

// forCreate edits an object into one that can be created.
func forCreate(object *unstructured.Unstructured) {
	spec := child(object.Object, "spec")
	switch kindOf(object) {
	case kindPod:
		remove(spec, "ephemeralContainers")
		unmergeLabelKeys(spec)
	case kindJob:
		// The server makes these from the new UID, and refuses any others.
		if spec["manualSelector"] != true {
			remove(spec, "selector")
			remove(child(spec, "template", "metadata", "labels"), "controller-uid", batchv1.ControllerUidLabel)
		}
	case kindSecret:
		// A token is good for one UID of its account. The controller makes another.
		if isToken(object) {
			remove(child(object.Object, "data"), corev1.ServiceAccountTokenKey, corev1.ServiceAccountRootCAKey, corev1.ServiceAccountNamespaceKey)
		}
	}
}

func isToken(secret *unstructured.Unstructured) bool {
	return text(secret, "type") == string(corev1.SecretTypeServiceAccountToken)
}

// unmergeLabelKeys takes out of a pod's selectors what the server added for
// matchLabelKeys. It adds that again, and would refuse to find it twice.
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

// concede gives up the part of an object that this cluster has refused and can
// choose itself. It returns what to tell the user, or "" if there is no such part.
func concede(object *unstructured.Unstructured, refusal error) string {
	spec, message := child(object.Object, "spec"), refusal.Error()
	switch {
	case kindOf(object) != kindService || !apierrors.IsInvalid(refusal):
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

// forUpdate edits an object so that it keeps what the cluster gave to the live one for good.
func forUpdate(object, live *unstructured.Unstructured) {
	spec, liveSpec := child(object.Object, "spec"), child(live.Object, "spec")
	switch kindOf(object) {
	case kindNode:
		if liveSpec["podCIDR"] != nil {
			adopt(spec, liveSpec, "podCIDR", "podCIDRs")
		}
	case kindService:
		if liveSpec["clusterIP"] != nil && spec["clusterIP"] != nil && liveSpec["clusterIP"] != corev1.ClusterIPNone && spec["clusterIP"] != corev1.ClusterIPNone {
			adopt(spec, liveSpec, "clusterIP", "clusterIPs", "ipFamilies", "ipFamilyPolicy")
		}
	case kindSecret:
		if isToken(object) {
			adopt(object.Object, live.Object, "data")
		}
	}
}

// statusFor returns the saved status as it applies to live, or nil if the server keeps that kind's status itself.
func statusFor(live, saved *unstructured.Unstructured) fields {
	status := child(saved.Object, "status")
	switch kindOf(saved) {
	case kindDefinition, kindAPIService, kindNamespace:
		return nil
	case kindPod:
		adopt(status, child(live.Object, "status"), "qosClass")
	case kindJob:
		addInterimConditions(status)
	}
	// Generations start anew. What was up to date stays so, and what was behind stays behind.
	for _, part := range append(children(status, "conditions"), status) {
		if observed, set := part["observedGeneration"].(int64); set && observed >= saved.GetGeneration() {
			part["observedGeneration"] = live.GetGeneration()
		} else if set {
			part["observedGeneration"] = max(live.GetGeneration()-1, 0)
		}
	}
	return status
}

// addInterimConditions serves Jobs that finished before Kubernetes 1.31. Without these the status is refused, and they would run again.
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
