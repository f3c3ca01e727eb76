package dump

import (
	"encoding/base64"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/json"
)

// Copy is a field of an object that holds a secret.
type Copy struct {
	// Path is that of the field, without the indexes of lists.
	Path string
	// Original is the field's text, and Masked that text without the secret.
	Original, Masked string
	// InMessage is true where the field only describes the object, as a condition's message does.
	InMessage bool
	// Set writes the field.
	Set func(string)
}

// Copies finds the secrets in a decoded object, and changes nothing. Names, labels,
// images and the settings of Kubernetes' own kinds are never among them.
func (m Mask) Copies(object map[string]any) []Copy { return m.copies(object, false) }

// redact masks an object in place, settings included, so the result may be invalid.
func (m Mask) redact(object map[string]any) {
	for _, found := range m.copies(object, true) {
		found.Set(found.Masked)
	}
}

func (m Mask) copies(object map[string]any, inSettings bool) []Copy {
	if !m.mayContainSecret(object) {
		return nil
	}
	fields := textFields(object)
	var found []Copy
	for _, f := range fields {
		masked := f.text
		switch {
		case f.role == secretValue && f.text != "":
			masked = Redacted // This is also valid base64.
		case f.role == encodedData:
			if decoded, err := base64.StdEncoding.DecodeString(f.text); err == nil && m.data(string(decoded)) != string(decoded) {
				masked = base64.StdEncoding.EncodeToString([]byte(m.data(string(decoded))))
			}
		case f.role == data && f.key == corev1.LastAppliedConfigAnnotation:
			masked = m.appliedObject(f.text)
		case f.role == data:
			masked = m.data(f.text)
		case f.role == message, f.role == setting && inSettings:
			masked = m.message(f.text, fields)
		}
		if masked != f.text {
			found = append(found, Copy{Path: f.path, Original: f.text, Masked: masked, InMessage: f.role == message, Set: f.set})
		}
	}
	return found
}

// mayContainSecret is a fast check that rules out most objects.
func (m Mask) mayContainSecret(value any) bool {
	switch value := value.(type) {
	case string:
		return m.data(value) != value
	case []any:
		return slices.ContainsFunc(value, m.mayContainSecret)
	case map[string]any:
		for key, item := range value {
			if key == "binaryData" || key == "kind" && item == "Secret" || m.mayContainSecret(item) {
				return true
			}
		}
	}
	return false
}

// message masks a message except for the object's own identifiers, unless the mask already has the cluster's.
func (m Mask) message(text string, fields []field) string {
	if masked := m.Text(text); masked == text || m.hasExceptions {
		return masked
	}
	var own []string
	for _, f := range fields {
		if f.role == identifier {
			own = append(own, f.text)
		}
	}
	return m.within(text).Except(own).Text(text)
}

// appliedObject masks the JSON of an object as that object would be.
func (m Mask) appliedObject(text string) string {
	var object map[string]any
	if json.Unmarshal([]byte(text), &object) != nil {
		return m.data(text)
	}
	found := m.Copies(object)
	if len(found) == 0 {
		return text
	}
	for _, one := range found {
		one.Set(one.Masked)
	}
	masked, _ := json.Marshal(object) // It has just been read.
	return string(masked) + "\n"
}
