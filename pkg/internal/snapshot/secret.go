package snapshot

import (
	"encoding/base64"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// valuesLeftOut marks a Secret that must not be written over a real one.
const valuesLeftOut = "kwokctl.dev/values-left-out"

// leaveValuesOut keeps a Secret's keys, which pods name, with the least that the API accepts as values.
func leaveValuesOut(secret *unstructured.Unstructured) {
	data := child(secret.Object, "data")
	for key := range data {
		data[key] = ""
		if key == corev1.DockerConfigJsonKey || key == corev1.DockerConfigKey || key == corev1.SSHAuthPrivateKey {
			data[key] = base64.StdEncoding.EncodeToString([]byte("{}"))
		}
	}
	// kubectl and other tools keep a copy of the whole Secret in an annotation.
	kept := map[string]string{valuesLeftOut: "true"}
	for key, value := range secret.GetAnnotations() {
		if key == corev1.ServiceAccountNameKey || key == corev1.ServiceAccountUIDKey {
			kept[key] = value
		}
	}
	secret.SetAnnotations(kept)
}
