package dump

import (
	"encoding/json"
	"strings"

	kubejson "k8s.io/apimachinery/pkg/util/json"
)

// Audit is Text for an audit log. The log may hold whole Secrets, including deleted ones, so
// events about Secrets lose their request and response objects.
func (m Mask) Audit(log string) string { return m.audit(log, `"resource":"secrets"`) }

// AuditMetadata is Audit for a mask that lacks the values of Secrets: every event loses its objects.
func (m Mask) AuditMetadata(log string) string { return m.audit(log, `Object":`) }

func (m Mask) audit(log, marker string) string {
	var masked strings.Builder
	for line := range strings.Lines(log) {
		if strings.Contains(line, marker) {
			line = withoutObjects(line)
		} else if strings.Contains(line, `Object":`) && m.data(line) != m.Text(line) {
			// Text would keep a secret value that is also an object's name.
			line = m.inObjects(line)
		}
		masked.WriteString(m.Text(line))
	}
	return masked.String()
}

// withoutObjects removes an event's request and response objects. It drops a truncated line.
func withoutObjects(line string) string {
	var event map[string]json.RawMessage
	if json.Unmarshal([]byte(line), &event) != nil {
		return ""
	}
	delete(event, "requestObject")
	delete(event, "responseObject")
	rest, _ := json.Marshal(event) // It has just been read.
	return string(rest) + "\n"
}

// inObjects masks an event's request and response objects. It drops a truncated line.
func (m Mask) inObjects(line string) string {
	var event map[string]any
	if kubejson.Unmarshal([]byte(line), &event) != nil {
		return ""
	}
	for _, key := range []string{"requestObject", "responseObject"} {
		if object, isObject := event[key].(map[string]any); isObject {
			m.redact(object)
		} else {
			m.redact(map[string]any{"patch": event[key]})
		}
	}
	masked, _ := json.Marshal(event) // It has just been read.
	return string(masked) + "\n"
}
