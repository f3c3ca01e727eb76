package skew

import (
	"errors"
	"fmt"
	"maps"
	"slices"
)

// Request is what a user asks for, and what there is to choose from.
type Request struct {
	Catalog Catalog
	// Constraints is keyed by component. --kube-version is KubeApiserver's.
	Constraints map[string]Constraint
	// Named programs fix their component. The last one for a component counts.
	Named []Program
	// Disk lists releases on disk. Of two equal ones, the first counts.
	Disk []Program
	// Emulation allows the Emulated source.
	Emulation bool
	// EmulationGap names what is asked of a component that the emulation of a minor lacks, which
	// rules that source out. It gives nothing if there is no such gap, and may be nil.
	EmulationGap func(component string, minor int) string
	// Offline rules out the Download source.
	Offline bool
	// AllowSkew turns broken rules into warnings if no set keeps them all.
	AllowSkew bool
	// Disabled lists controllers that do not run. They are left out.
	Disabled []string
	// AddOns each bound the API server.
	AddOns []AddOn
}

// solver is a checked Request.
type solver struct {
	catalog                       Catalog
	components                    []string
	constraints                   map[string]Constraint
	disk                          []Program
	addOns                        []AddOn
	emulation, offline, allowSkew bool
	emulationGap                  func(component string, minor int) string
	// named holds the named programs, but for an assumed one.
	named map[string]Choice
	// assumed is a named API server of unknown version.
	assumed *Program
	// unused warns of what was asked for to no effect.
	unused []string

	// current is the set that an upgrade starts from. Nothing older is chosen.
	current Set
	// pinned lists the components of current that an upgrade leaves alone.
	pinned []string
	// only is the one component that an upgrade may move, if not empty.
	only string
}

func newSolver(request Request) (solver, error) {
	if request.Catalog.rules == nil {
		return solver{}, errors.New("the request has no catalog")
	}
	s := solver{
		catalog: request.Catalog, components: Components(), disk: request.Disk, addOns: request.AddOns,
		emulation: request.Emulation, offline: request.Offline, allowSkew: request.AllowSkew, emulationGap: request.EmulationGap,
		constraints: map[string]Constraint{}, named: map[string]Choice{},
	}
	var problems []error
	for _, name := range slices.Sorted(maps.Keys(request.Constraints)) {
		s.constraints[name] = request.Constraints[name]
		err := checkComponent(name)
		if err == nil {
			err = s.constraints[name].validateFor(name)
		}
		problems = append(problems, err)
	}
	programs := map[string]Program{}
	for _, program := range request.Named {
		programs[program.Component] = program
	}
	for _, name := range request.Disabled {
		if !isController(name) {
			problems = append(problems, fmt.Errorf("%s cannot be disabled: only %s and %s can", name, KubeControllerManager, KubeScheduler))
			continue
		}
		if _, named := programs[name]; named || !s.constraints[name].IsZero() {
			s.unused = append(s.unused, name+" is disabled, so the version or program given for it is not used")
		}
		delete(programs, name)
		delete(s.constraints, name)
		s.components = slices.DeleteFunc(s.components, func(other string) bool { return other == name })
	}
	for _, name := range slices.Sorted(maps.Keys(programs)) {
		problems = append(problems, s.addNamed(programs[name]))
	}
	return s, errors.Join(problems...)
}

func (s *solver) addNamed(program Program) error {
	name := program.Component
	if err := checkComponent(name); err != nil {
		return err
	}
	choice := Choice{Name: name, Version: known(name, program.Version), Source: Named, Location: program.Location}
	switch {
	case name == Kubelet:
		return fmt.Errorf("the kubelet is simulated and runs no program: use --component-version %s=VERSION", Kubelet)
	case choice.Version == nil && name == KubeApiserver:
		s.assumed = &program
		return nil
	case choice.Version != nil && name != Kubectl && choice.minor() < minMinorOf(name):
		return tooOldError(name, fmt.Sprintf("%s (%s)", program.Location, choice.Label()))
	case !s.catalog.meets(choice, s.constraints[name]):
		return fmt.Errorf("%s is %s %s, which does not meet %s: drop one of the two",
			program.Location, name, choice.Label(), flag(name, s.constraints[name].String()))
	}
	s.named[name] = choice
	return nil
}

// fixed returns the only choice of a component that is named or pinned.
func (s solver) fixed(component string) (Choice, bool) {
	if slices.Contains(s.pinned, component) {
		return s.current.Get(component)
	}
	choice, ok := s.named[component]
	return choice, ok
}

// free reports whether a component has neither a constraint nor a fixed program.
func (s solver) free(component string) bool {
	_, fixed := s.fixed(component)
	return !fixed && s.constraints[component].IsZero()
}

// warnOnly reports whether breaking the component's rule is only a warning.
func (s solver) warnOnly(component string) bool {
	return component == Kubectl && s.constraints[Kubectl].IsZero()
}

// without returns a solver that has no constraint or program for the component.
func (s solver) without(component string) solver {
	s.constraints, s.named = maps.Clone(s.constraints), maps.Clone(s.named)
	delete(s.constraints, component)
	delete(s.named, component)
	s.pinned = slices.DeleteFunc(slices.Clone(s.pinned), func(name string) bool { return name == component })
	return s
}
