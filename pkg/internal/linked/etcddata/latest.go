package etcddata

import (
	"bytes"
	"encoding/json"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// latestWrite is the cluster's time at the snapshot's last write, or zero. The API server renews its Lease all the time.
func latestWrite(stored *contents) (latest time.Time) {
	// The last few may be encrypted, or no objects.
	const newest = 256
	for _, name := range stored.names[max(len(stored.names)-newest, 0):] {
		object := metadataOf(stored.value(name))
		times := []*metav1.Time{&object.CreationTimestamp}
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
