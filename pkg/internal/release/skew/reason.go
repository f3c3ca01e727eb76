package skew

import "strings"

const outOfPolicy = "; out of policy"

// reason says why a component has this version and this source.
func (s solver) reason(choice, server Choice) string {
	running, _ := s.current.Get(choice.Name)
	var reason string
	switch {
	case choice.same(running) && running.Reason != "":
		reason = strings.TrimSuffix(running.Reason, outOfPolicy)
	case choice.Name == KubeApiserver && s.assumed != nil:
		reason = s.whySource(choice) + "; its version is assumed"
	case choice.Version == nil:
		reason = s.whySource(choice) + "; its version is unknown"
	case choice.Source == Named:
		reason = s.whySource(choice)
	default:
		reason = s.whyVersion(choice, server) + "; " + s.whySource(choice)
	}
	if !s.admits(server, choice) {
		reason += outOfPolicy
	}
	return reason
}

func (s solver) whyVersion(choice, server Choice) string {
	constraint := s.constraints[choice.Name]
	switch {
	case choice.Name == KubeApiserver && len(s.limiters(server)) > 0:
		return "the closest that admits " + strings.Join(s.limiters(server), " and ")
	case constraint.form == formOldest:
		return "the oldest allowed"
	case constraint.form == formNewest:
		return "the newest allowed"
	case constraint.form == formRange:
		return "the newest allowed in " + constraint.text
	case !constraint.IsZero():
		return "asked for " + constraint.text
	case choice.Name == KubeApiserver || choice.Name == Etcd || (choice.Name == Kubectl && choice.Source == Linked):
		return "the default"
	case choice.minor() == server.minor():
		return "follows the API server"
	}
	return "the closest to the API server at hand"
}

// limiters lists the components that ruled out the preferred API server.
func (s solver) limiters(server Choice) []string {
	wanted := s.servers()[0]
	if wanted.same(server) {
		return nil
	}
	rejected := s.attemptWith(wanted)
	names := rejected.missing
	for _, violation := range rejected.broken {
		names = append(names, violation.Component)
	}
	return names
}

func (s solver) whySource(choice Choice) string {
	if gap := s.gapOf(choice); gap != "" {
		return describeSource(choice, s.catalog) + ", as " + gap
	}
	return describeSource(choice, s.catalog)
}

// gapOf is the gap for which a real release was chosen.
func (s solver) gapOf(choice Choice) string {
	if choice.Source != Disk && choice.Source != Download {
		return ""
	}
	return s.gap(choice.Name, choice.minor())
}

func describeSource(choice Choice, catalog Catalog) string {
	switch choice.Source {
	case Named:
		return "the program you named"
	case Linked:
		return "linked in"
	case Disk:
		return "found on disk"
	case Emulated:
		return "emulated by the linked v" + catalog.kubernetes.linked.String()
	case Download:
		return "needs a download"
	}
	return "what simulated nodes report"
}
