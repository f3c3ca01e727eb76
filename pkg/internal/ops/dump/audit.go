package dump

import (
	"encoding/json"
	"strings"

	kubejson "k8s.io/apimachinery/pkg/util/json"
)

// Audit is Text for an audit log. That may hold whole Secrets, also ones that
// are gone by now, so their events lose their objects.
func (m Mask) Audit(log string) string { return m.audit(log, `"resource":"secrets"`) }

// AuditMetadata is Audit for a mask that lacks the values of Secrets: every event loses its objects.
func (m Mask) AuditMetadata(log string) string { return m.audit(log, `Object":`) }

func (m Mask) audit(log, marker string) string {
	var masked strings.Builder
	for line := range strings.Lines(log) {
		if strings.Contains(line, marker) {
			line = withoutObjects(line)
		} else if strings.Contains(line, `Object":`) && m.data(line) != m.Text(line) {
			// Text would spare a copy that is also a name.
			line = m.inObjects(line)
		}
		masked.WriteString(m.Text(line))
	}
	return masked.String()
}

// withoutObjects drops a line that is cut short.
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

// inObjects drops a line that is cut short.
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
