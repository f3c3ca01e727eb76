package skew

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// conflict explains an attempt that breaks a rule.
func (s solver) conflict(best attempt) error {
	var lines []string
	for _, violation := range best.broken {
		lines = append(lines, violation.Message)
	}
	first := best.broken[0].Component
	if conflicting, ok := s.conflicting(first); ok {
		choice, _ := best.set.Get(conflicting)
		lines = append(lines, fmt.Sprintf("no %s admits both that %s and %s %s", KubeApiserver, first, conflicting, choice.Label()))
	}
	lines = append(append(lines, s.nearest()...), "--allow-version-skew runs what you asked for all the same")
	return errors.New(strings.Join(lines, "\n"))
}

// conflicting finds the component that rules out every API server that would admit the given one.
func (s solver) conflicting(component string) (string, bool) {
	for _, other := range s.components {
		if other != component && other != KubeApiserver && !s.free(other) && s.without(other).search().problems() == 0 {
			return other, true
		}
	}
	return "", false
}

// unavailable explains a component that has no source.
func (s solver) unavailable(component string) error {
	asked := component + " " + s.constraints[component].String()
	online := s
	online.offline = false
	var message string
	if len(online.options(component, nil)) > 0 {
		var labels []string
		for _, choice := range slices.Backward(s.without(component).options(component, nil)) {
			labels = append(labels, choice.Label())
		}
		message = fmt.Sprintf("%s needs a download; without one there is %s", asked, strings.Join(slices.Compact(labels), ", "))
	} else {
		linked := s.catalog.product(component).linked
		message = fmt.Sprintf("no release is known for %s: this kwokctl knows %s to %s, and takes a later one by its full version, such as v%s",
			asked, minorName(component, minMinorOf(component)), minorName(component, minorOf(linked)), linked.IncMinor())
	}
	return errors.New(strings.Join(append([]string{message}, s.nearest()...), "\n"))
}

// programCost is what giving up a user's own program counts for, in minors.
const programCost = 100

// suggestion is a request that can be solved, as flags.
type suggestion struct {
	flags, dropped []string
	// cost counts the minors by which it differs from what was asked.
	cost int
}

// nearest returns a line that gives the closest request that has a solution, if any.
func (s solver) nearest() []string {
	servers := s.servers()
	if _, fixed := s.fixed(KubeApiserver); !fixed {
		servers = append(servers, s.without(KubeApiserver).servers()...)
	}
	var found []suggestion
	for _, server := range servers {
		if next, ok := s.suggest(server); ok {
			found = append(found, next)
		}
	}
	if len(found) == 0 {
		return nil
	}
	best := slices.MinFunc(found, func(a, b suggestion) int { return a.cost - b.cost })
	line := "the nearest set that works: " + strings.Join(best.flags, " ")
	if len(best.dropped) > 0 {
		line += ", without " + strings.Join(best.dropped, " and ")
	}
	return []string{line}
}

// suggest changes as little as it can to make a set around the server.
func (s solver) suggest(server Choice) (suggestion, bool) {
	var result suggestion
	if len(s.unsupported(server)) > 0 {
		return result, false
	}
	if _, fixed := s.fixed(KubeApiserver); !fixed {
		constraint := s.constraints[KubeApiserver]
		text := minorName(KubeApiserver, server.minor())
		if !s.catalog.meets(server, constraint) {
			result.cost = s.distance(server)
		} else if constraint.form == formExact {
			text = constraint.text
		}
		result.flags = append(result.flags, flag(KubeApiserver, text))
	}
	for _, component := range s.components {
		if component == KubeApiserver || s.warnOnly(component) {
			continue
		}
		if choice, ok := s.pick(component, server); ok && s.admits(server, choice) {
			if constraint := s.constraints[component]; !constraint.IsZero() {
				result.flags = append(result.flags, flag(component, constraint.text))
			}
			continue
		}
		admitted := slices.DeleteFunc(s.without(component).options(component, server.release()),
			func(choice Choice) bool { return !s.admits(server, choice) })
		if len(admitted) == 0 || (s.only != "" && s.only != component) {
			return suggestion{}, false
		}
		choice := slices.MinFunc(admitted, func(a, b Choice) int { return s.distance(a) - s.distance(b) })
		result.cost += s.distance(choice)
		result.flags = append(result.flags, flag(component, minorName(component, choice.minor())))
		if _, named := s.named[component]; named {
			result.dropped = append(result.dropped, "--"+component+"-binary")
		}
	}
	return result, true
}

// distance counts the minors between a choice and what was asked of its
// component. Any change counts for one at least.
func (s solver) distance(choice Choice) int {
	if fixed, ok := s.fixed(choice.Name); ok && fixed.Version != nil {
		if fixed.Source == Named {
			return programCost + abs(fixed.minor()-choice.minor())
		}
		return max(abs(fixed.minor()-choice.minor()), 1)
	}
	constraint := s.constraints[choice.Name]
	if constraint.version != nil {
		return max(abs(minorOf(constraint.version)-choice.minor()), 1)
	}
	for distance := 1; distance < probeLimit; distance++ {
		for _, minor := range []int{max(choice.minor()-distance, 0), choice.minor() + distance} {
			for _, patch := range []int{0, probeLimit} {
				if s.catalog.meets(Choice{Name: choice.Name, Version: newVersion(choice.Name, minor, patch)}, constraint) {
					return distance
				}
			}
		}
	}
	return probeLimit
}

// flag spells a constraint as it is typed at a shell.
func flag(component, constraint string) string {
	name, value := "--component-version ", component+"="+constraint
	if component == KubeApiserver {
		name, value = "--kube-version ", constraint
	}
	if strings.ContainsAny(value, " <>|*!~^") {
		value = "'" + value + "'"
	}
	return name + value
}
