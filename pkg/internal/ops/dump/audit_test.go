package dump

import "testing"

func TestAudit(t *testing.T) {
	const (
		secret = `{"objectRef":{"resource":"secrets"},"requestObject":{"data":{"pin":"MTIzNA=="}},"responseObject":{},"verb":"create"}` + "\n"
		other  = `{"verb":"create","objectRef":{"resource":"pods"},"requestObject":{"value":"password"}}` + "\n"
		want   = `{"objectRef":{"resource":"secrets"},"verb":"create"}` + "\n" +
			`{"verb":"create","objectRef":{"resource":"pods"},"requestObject":{"value":"REDACTED"}}` + "\n"
	)
	if got := NewMask([]string{"password"}).Audit(secret + other + secret[:80]); got != want {
		t.Errorf("got:\n%swant:\n%s", got, want)
	}
}

func TestAuditMasksACopyThatIsAlsoAName(t *testing.T) {
	const (
		line = `{"requestObject":{"apiVersion":"v1","data":{"user":"postgres"},"kind":"ConfigMap","metadata":{"name":"postgres"}}}` + "\n"
		want = `{"requestObject":{"apiVersion":"v1","data":{"user":"REDACTED"},"kind":"ConfigMap","metadata":{"name":"postgres"}}}` + "\n"
	)
	if got := NewMask([]string{"postgres"}).Except([]string{"postgres"}).Audit(line); got != want {
		t.Errorf("got %s", got)
	}
}
