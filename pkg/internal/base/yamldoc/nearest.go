package yamldoc

import (
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// Nearest returns the known name that is most like name. Of equally near ones, the first wins.
func Nearest(name string, known []string) string {
	return slices.MinFunc(known, func(a, b string) int { return Distance(name, a) - Distance(name, b) })
}

// Distance counts the edits from a name that a user wrote to a known one, ignoring case.
func Distance(name, known string) int {
	// The distance costs the product of the lengths, and no known name is this long.
	name, known = strings.ToLower(name[:min(len(name), 100)]), strings.ToLower(known)
	edits := levenshtein.ComputeDistance(name, known)
	if strings.HasPrefix(known, name) {
		return min(edits, 2) // An abbreviation is near, however much it leaves out.
	}
	return edits
}
