package skew

import (
	"fmt"
	"slices"
)

// Solution is a set, and what users should be told about it.
type Solution struct {
	Set Set
	// Warnings name broken rules and versions that could not be checked.
	Warnings []string
	// Remarks do not affect the cluster, such as a kubectl out of policy.
	Remarks []string
}

// Solve returns the newest set that meets every constraint and every rule,
// lowering the API server if it must. Components of which nothing is asked
// follow the API server, but etcd and kubectl are the linked ones. If there is
// no such set, the error names the conflict and the nearest set that works.
func Solve(request Request) (Solution, error) {
	s, err := newSolver(request)
	if err != nil {
		return Solution{}, err
	}
	return s.solve()
}

// attempt is the best set around one API server.
type attempt struct {
	set    Set
	broken []Violation
	// missing lists the components that have no source at all.
	missing []string
}

func (a attempt) problems() int { return len(a.broken) + len(a.missing)*len(Components()) }

func (s solver) solve() (Solution, error) {
	best := s.search()
	// Rules are not enforced against a version that is only a guess.
	guessed := s.assumed != nil && s.constraints[KubeApiserver].IsZero()
	switch {
	case len(best.missing) > 0:
		return Solution{}, s.unavailable(best.missing[0])
	case len(best.broken) > 0 && !s.allowSkew && !guessed:
		return Solution{}, s.conflict(best)
	}
	return s.explain(best), nil
}

// search returns the first attempt among those with the fewest problems.
func (s solver) search() attempt {
	best := attempt{missing: []string{KubeApiserver}}
	for i, server := range s.servers() {
		if next := s.attemptWith(server); i == 0 || next.problems() < best.problems() {
			best = next
		}
		if best.problems() == 0 {
			break
		}
	}
	return best
}

func (s solver) attemptWith(server Choice) attempt {
	result := attempt{broken: s.unsupported(server)}
	for _, component := range s.components {
		if component == KubeApiserver {
			result.set = append(result.set, server)
			continue
		}
		choice, ok := s.pick(component, server)
		if !ok {
			result.missing = append(result.missing, component)
			continue
		}
		result.set = append(result.set, choice)
		if violation, broken := s.catalog.judge(s.catalog.ServerOf(server), choice); broken && !s.warnOnly(component) {
			result.broken = append(result.broken, violation)
		}
	}
	return result
}

// pick returns the preferred candidate that the server admits, else the one
// that is least out of policy.
func (s solver) pick(component string, server Choice) (Choice, bool) {
	candidates := s.candidates(component, server)
	if len(candidates) == 0 {
		return Choice{}, false
	}
	if i := slices.IndexFunc(candidates, func(choice Choice) bool { return s.admits(server, choice) }); i >= 0 {
		return candidates[i], true
	}
	if component == Etcd || s.warnOnly(component) {
		return candidates[0], true
	}
	return slices.MinFunc(candidates, func(a, b Choice) int {
		return abs(a.minor()-server.minor()) - abs(b.minor()-server.minor())
	}), true
}

func (s solver) admits(server, choice Choice) bool {
	return s.catalog.admits(s.catalog.ServerOf(server), choice.Name, choice.Version)
}

func (s solver) explain(best attempt) Solution {
	solution := Solution{Warnings: slices.Clone(s.unused)}
	server, _ := best.set.Get(KubeApiserver)
	if s.assumed != nil {
		solution.Warnings = append(solution.Warnings, fmt.Sprintf(
			"the version of %s %s is unknown, so %s is assumed; --kube-version sets that", KubeApiserver, server.Location, server.Label()))
	}
	for _, choice := range best.set {
		choice.Reason = s.reason(choice, server)
		solution.Set = append(solution.Set, choice)
		if choice.Version == nil {
			solution.Warnings = append(solution.Warnings, fmt.Sprintf(
				"the version of %s %s is unknown, so it is not checked; %s %s admits %s",
				choice.Name, choice.Location, KubeApiserver, server.Label(), s.catalog.Allowed(s.catalog.ServerOf(server), choice.Name)))
		}
		if violation, broken := s.catalog.judge(s.catalog.ServerOf(server), choice); broken && s.warnOnly(choice.Name) {
			remark := violation.Message
			if choice.Source != Named {
				remark += "; " + flag(Kubectl, minorName(Kubectl, server.minor())) + " picks one that matches"
			}
			solution.Remarks = append(solution.Remarks, remark)
		}
	}
	if index := slices.IndexFunc(best.set, func(choice Choice) bool { return s.gapOf(choice) != "" }); index >= 0 {
		choice := best.set[index]
		solution.Remarks = append(solution.Remarks, fmt.Sprintf("%s is the real release %s, as %s", choice.Name, choice.Label(), s.gapOf(choice)))
	}
	for _, violation := range best.broken {
		solution.Warnings = append(solution.Warnings, violation.Message)
	}
	return solution
}
