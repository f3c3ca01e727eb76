package etcddata

import (
	"bytes"
	"encoding/json"
	"strings"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// latestWrite is the cluster's time at the snapshot's last write, or zero. The API server renews its Lease all the time.
func latestWrite(stored *contents) (latest time.Time) {
	// The last few may be encrypted, or no objects.
	const newest = 256
	for _, name := range stored.names[max(len(stored.names)-newest, 0):] {
		value := stored.value(name)
		object := metadataOf(value)
		times := []*metav1.Time{&object.CreationTimestamp}
		// A node counts as silent until its Lease is newer than this one.
		if strings.HasPrefix(name, "leases/"+corev1.NamespaceNodeLease+"/") {
			if lease, ok := decode[*coordinationv1.Lease](value); ok {
				times = append(times, (*metav1.Time)(lease.Spec.RenewTime))
			}
		}
		for _, manager := range object.ManagedFields {
			times = append(times, manager.Time)
		}
		for _, at := range times {
			if at != nil && at.After(latest) {
				latest = at.Time
			}
		}
	}
	return latest
}

// metadataOf is empty for what is not an object, or cannot be read.
func metadataOf(value []byte) (object metav1.PartialObjectMetadata) {
	if envelope, ok := bytes.CutPrefix(value, []byte(protobufPrefix)); ok {
		var unknown runtime.Unknown
		_ = unknown.Unmarshal(envelope)
		_ = object.Unmarshal(unknown.Raw) // Every kind has its metadata as the first field.
	} else {
		_ = json.Unmarshal(value, &object)
	}
	return object
}
