package stage

import (
	"encoding/json"
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// keepRepeatedAddresses fixes a strategic merge patch that gives a node several addresses of one type, as on a
// dual-stack node. The type is the merge key, so the server would keep only one. Like a kubelet, it replaces the
// whole list, and keeps the addresses of the types that the patch does not name.
func keepRepeatedAddresses(patch []byte, node *corev1.Node) []byte {
	var (
		whole, status map[string]json.RawMessage
		given         []map[string]any
	)
	if json.Unmarshal(patch, &whole) != nil || json.Unmarshal(whole["status"], &status) != nil || json.Unmarshal(status["addresses"], &given) != nil {
		return patch
	}
	var named []string
	repeats := false
	for _, address := range given {
		kind, isText := address["type"].(string)
		if !isText || address["$patch"] != nil {
			return patch
		}
		repeats = repeats || slices.Contains(named, kind)
		named = append(named, kind)
	}
	if !repeats {
		return patch
	}
	for _, address := range node.Status.Addresses {
		if !slices.Contains(named, string(address.Type)) {
			given = append(given, map[string]any{"type": address.Type, "address": address.Address})
		}
	}
	// Nothing that was just decoded can fail to encode.
	status["addresses"], _ = json.Marshal(append(given, map[string]any{"$patch": "replace"}))
	whole["status"], _ = json.Marshal(status)
	patch, _ = json.Marshal(whole)
	return patch
}
