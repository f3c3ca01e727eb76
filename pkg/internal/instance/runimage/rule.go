// Package runimage decides which containers really run, and gives each its files and its configuration.
package runimage

import (
	"path/filepath"

	"github.com/kwokctl/kwokctl/pkg/internal/config"
)

// Rule says that the containers whose image matches Pattern run.
type Rule struct {
	Pattern string
	// Source is an absolute path, the name of another image, or empty for the image itself.
	Source string
}

// HasPath reports whether the source is a program, a directory or an archive.
func (r Rule) HasPath() bool { return filepath.IsAbs(r.Source) }

// Rules reads the option runImages of a resolved configuration.
func Rules(option []string) []Rule {
	var rules []Rule
	for _, text := range option {
		pattern, source := config.SplitRunImage(text)
		rules = append(rules, Rule{Pattern: pattern, Source: source})
	}
	return rules
}
