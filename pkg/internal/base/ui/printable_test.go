package ui

import "testing"

func TestPrintable(t *testing.T) {
	for text, want := range map[string]string{
		`it's "größer" \ 日本`:           `it's "größer" \ 日本`,
		"one\r\n::error::two\tthree\n": "one ::error::two three",
		"\x1b]0;title\a\x1b[2J":        `\x1b]0;title\a\x1b[2J`,
		"\u009b2J\x7f\b":               `\u009b2J\x7f\b`,
		"left\u202eright":              `left\u202eright`,
		"raw\x9b2J":                    "raw\ufffd2J",
	} {
		if got := Printable(text); got != want {
			t.Errorf("Printable(%q) = %q, want %q", text, got, want)
		}
	}
}
