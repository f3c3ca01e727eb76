package ui

import (
	"strconv"
	"strings"
	"unicode"
)

// Printable puts untrusted text on one line, and escapes the control
// characters that could manipulate a terminal or reorder what it shows.
func Printable(text string) string {
	var line strings.Builder
	for _, char := range strings.Join(strings.Fields(text), " ") {
		if unicode.IsPrint(char) {
			line.WriteRune(char)
		} else {
			line.WriteString(strings.Trim(strconv.QuoteRuneToASCII(char), "'"))
		}
	}
	return line.String()
}
