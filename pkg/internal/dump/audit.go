package dump

import (
	"encoding/json"
	"strings"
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
