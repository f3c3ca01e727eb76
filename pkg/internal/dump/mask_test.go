package dump

import (
	"encoding/base64"
	"testing"
)

func TestMask(t *testing.T) {
	pem := func(kind string) string { return "-----BEGIN " + kind + "-----\nAAAA\n-----END " + kind + "-----" }
	encode := func(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }
	mask := NewMask([]string{"password", "password-and-more\n", `a"b<c>+d'e`, "user: me\n  pin: 1234", "true", ""})
	for name, c := range map[string]struct{ text, want string }{
		"plain":               {"is password.", "is REDACTED."},
		"the longer value":    {"password-and-more", "REDACTED"},
		"base64":              {encode("password-and-more\n"), "REDACTED"},
		"JSON":                {`a\"b\u003cc\u003e+d'e`, "REDACTED"},
		"quoted":              {`a\"b<c>+d'e`, "REDACTED"},
		"put on one line":     {"read user: me pin: 1234", "read REDACTED"},
		"a short value stays": {"this is true", "this is true"},
		"keys":                {pem("EC PRIVATE KEY") + " and " + pem("PRIVATE KEY"), "REDACTED and REDACTED"},
		"a key cut short":     {"-----BEGIN PRIVATE KEY-----\nAAAA...", "REDACTED..."},
		"a kubeconfig's key":  {"client-key-data: " + encode(pem("RSA PRIVATE KEY")), "client-key-data: REDACTED"},
		"a certificate stays": {encode(pem("CERTIFICATE")), encode(pem("CERTIFICATE"))},
		"a token":             {"Bearer eyJhbGc.eyJzdWI.c2ln-_ sent", "Bearer REDACTED sent"},
		"a logged body":       {"I1 \"Response Body\" body=<\n\t00000000  6b 38  |k8|\n >\nI2 next", "I1 \"Response Body\" REDACTED\nI2 next"},
		"an older one":        {"I1 Request Body:\n00000000  6b 38  |k8|\nI2 next", "I1 Request Body: REDACTED\nI2 next"},
	} {
		if got := mask.Log(c.text); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestFields(t *testing.T) {
	type note struct{ Text string }
	page := struct {
		Notes       []note
		Last, Unset *note
	}{Notes: []note{{"a password"}}, Last: &note{"password b"}}
	Fields(NewMask([]string{"password"}), &page)
	if page.Notes[0].Text != "a REDACTED" || page.Last.Text != "REDACTED b" {
		t.Errorf("got %v and %v", page.Notes, page.Last)
	}
}
