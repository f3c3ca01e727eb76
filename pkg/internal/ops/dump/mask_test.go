package dump

import (
	"encoding/base64"
	"testing"
)

func TestMask(t *testing.T) {
	pem := func(kind string) string { return "-----BEGIN " + kind + "-----\nAAAA\n-----END " + kind + "-----" }
	encode := func(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }
	mask := NewMask([]string{"password", "password-and-more\n", `a"b<c>+d'e`, "user: me\n  pin: 1234", "true", "", "sesame", "12345"})
	for name, c := range map[string]struct{ text, want string }{
		"plain":               {"is password.", "is REDACTED."},
		"the longer value":    {"password-and-more", "REDACTED"},
		"base64":              {encode("password-and-more\n"), "REDACTED"},
		"JSON":                {`a\"b\u003cc\u003e+d'e`, "REDACTED"},
		"quoted":              {`a\"b<c>+d'e`, "REDACTED"},
		"put on one line":     {"read user: me pin: 1234", "read REDACTED"},
		"a short value stays": {"this is true", "this is true"},
		"six characters":      {"-psesame 12345", "-pREDACTED 12345"},
		"in a URL":            {"?pw=a%22b%3Cc%3E%2Bd%27e", "?pw=REDACTED"},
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
	type note struct{ Name, Message string }
	page := struct {
		Notes       []note
		Last, Unset *note
	}{Notes: []note{{"password-0", "a password"}}, Last: &note{"", "password b"}}
	Fields(NewMask([]string{"password"}), &page)
	if page.Notes[0] != (note{"password-0", "a REDACTED"}) || page.Last.Message != "REDACTED b" {
		t.Errorf("got %v and %v", page.Notes, page.Last)
	}
}

func TestExcept(t *testing.T) {
	mask := NewMask([]string{"postgres", "123456", "hunter2"}).Except([]string{"docker.io/postgres:16", "job-29123456"})
	for text, want := range map[string]string{
		`pod="default/postgres-5d4f" of postgres`: `pod="default/postgres-5d4f" of postgres`,
		"job-29123456 sent 123456, and 123456.":   "job-29123456 sent REDACTED, and REDACTED.",
		"postgres://app:hunter2@db my-hunter2":    "postgres://app:REDACTED@db my-REDACTED",
	} {
		if got := mask.Text(text); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
