// Package imagepattern matches the images of containers, for PodRules and for --run-image.
package imagepattern

import (
	"regexp"
	"strings"
)

// Compile returns an expression that matches an image, as its pod writes it, if one
// of the patterns matches all of it. A * stands for any text, also with slashes.
func Compile(patterns ...string) (*regexp.Regexp, error) {
	expressions := make([]string, len(patterns))
	for i, pattern := range patterns {
		expressions[i] = strings.ReplaceAll(regexp.QuoteMeta(pattern), `\*`, ".*")
	}
	return regexp.Compile("^(?:" + strings.Join(expressions, "|") + ")$")
}
