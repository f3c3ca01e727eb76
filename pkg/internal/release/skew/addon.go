package skew

import "fmt"

// AddOn is a release of a project that supports only some versions of Kubernetes.
type AddOn struct {
	Name, Version string
	// OldestMinor and NewestMinor are 0 if there is no such bound.
	OldestMinor, NewestMinor int
}

// unsupported returns a violation for each add-on that does not support the server.
func (s solver) unsupported(server Choice) []Violation {
	var violations []Violation
	for _, a := range s.addOns {
		if server.minor() >= a.OldestMinor && (a.NewestMinor == 0 || server.minor() <= a.NewestMinor) {
			continue
		}
		supported := minorName(KubeApiserver, a.OldestMinor) + " or newer"
		if a.NewestMinor > 0 {
			supported = minorName(KubeApiserver, a.OldestMinor) + " to " + minorName(KubeApiserver, a.NewestMinor)
		}
		violations = append(violations, Violation{
			Component: a.Name,
			Message:   fmt.Sprintf("%s %s supports Kubernetes %s, and not %s %s", a.Name, a.Version, supported, KubeApiserver, server.Label()),
		})
	}
	return violations
}
