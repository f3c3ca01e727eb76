package skew

import (
	"errors"
	"fmt"
	"slices"
)

// Upgrade returns the steps from the current set to the one that the request
// asks for, and what users should be told about the result. There are no steps
// if the cluster is there already, and a downgrade is an error.
//
// etcd and a named program stay unless the request names or constrains another.
// If only is not empty, that component alone moves, to its own constraint or
// else to the API server's.
func Upgrade(current Set, request Request, only string) (steps []Step, warnings []string, err error) {
	s, err := newUpgradeSolver(current, request, only)
	if err != nil {
		return nil, nil, err
	}
	for _, component := range s.components {
		if err := s.refuseDowngrade(component); err != nil {
			return nil, nil, err
		}
	}
	solution, err := s.solve()
	if err != nil {
		return nil, nil, err
	}
	steps, err = s.path(solution.Set)
	if err != nil {
		return nil, nil, err
	}
	if len(steps) == 0 {
		return nil, solution.Warnings, nil
	}
	return steps, append(solution.Warnings, solution.Remarks...), nil
}

func newUpgradeSolver(current Set, request Request, only string) (solver, error) {
	if server, _ := current.Get(KubeApiserver); known(KubeApiserver, server.Version) == nil {
		return solver{}, errors.New("the version of the cluster's kube-apiserver is unknown, so there is no path from it")
	}
	request.Disabled = slices.Clone(request.Disabled)
	for _, name := range controllers() {
		if _, runs := current.Get(name); !runs && !slices.Contains(request.Disabled, name) {
			request.Disabled = append(request.Disabled, name)
		}
	}
	current = slices.DeleteFunc(slices.Clone(current), func(c Choice) bool { return slices.Contains(request.Disabled, c.Name) })
	var unused []string
	if only != "" {
		if err := checkComponent(only); err != nil {
			return solver{}, err
		}
		if _, runs := current.Get(only); !runs {
			return solver{}, fmt.Errorf("the cluster runs no %s to upgrade", only)
		}
		request, unused = narrow(request, current, only)
	}
	s, err := newSolver(request)
	if err != nil {
		return solver{}, err
	}
	s.current, s.only, s.unused = current, only, append(s.unused, unused...)
	s.components = slices.DeleteFunc(s.components, func(name string) bool {
		_, runs := current.Get(name)
		return !runs
	})
	for _, running := range current {
		if s.stays(running) {
			s.pinned = append(s.pinned, running.Name)
		}
	}
	return s, nil
}

// stays reports whether the upgrade leaves a running component alone.
func (s solver) stays(running Choice) bool {
	switch {
	case !s.free(running.Name) || (running.Name == KubeApiserver && s.assumed != nil):
		return false
	case running.Source == Named:
		return true
	case s.only != "":
		return running.Name != s.only && running.Name != Kubectl
	}
	return running.Name == Etcd
}

// narrow keeps what the request asks of one component, and warns of the changes
// to others that it drops.
func narrow(request Request, current Set, only string) (Request, []string) {
	source := only
	if request.Constraints[only].IsZero() {
		source = KubeApiserver
	}
	var unused []string
	for _, running := range current {
		renamed := slices.ContainsFunc(request.Named, func(program Program) bool {
			return program.Component == running.Name && program.Location != running.Location
		})
		unmet := running.Name != source && !request.Catalog.meets(running, request.Constraints[running.Name])
		if running.Name != only && (renamed || unmet) {
			unused = append(unused, fmt.Sprintf("only %s is upgraded, so the version or program given for %s is not used", only, running.Name))
		}
	}
	request.Constraints = map[string]Constraint{only: request.Constraints[source]}
	request.Named = slices.DeleteFunc(slices.Clone(request.Named), func(program Program) bool { return program.Component != only })
	return request, unused
}

// refuseDowngrade fails if all that was asked of a component is older than what runs.
func (s solver) refuseDowngrade(component string) error {
	s.offline = false
	if len(s.options(component, nil)) > 0 {
		return nil
	}
	older := s.withoutCurrent().options(component, nil)
	if len(older) == 0 {
		return nil
	}
	running, _ := s.current.Get(component)
	asked := older[0].Label()
	if older[0].Source != Named && s.constraints[component].form != formLatest {
		asked = s.constraints[component].text
	}
	return fmt.Errorf("%s is at %s, so %s would be a downgrade, which is refused: create a new cluster at that version",
		component, running.Label(), asked)
}
