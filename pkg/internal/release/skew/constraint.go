package skew

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/Masterminds/semver/v3"
)

const (
	maxConstraintLength = 256
	// probeLimit bounds the minors and patches that are tried against a range,
	// which the semver library can only test and not take apart.
	probeLimit = 100
)

var (
	// versionPattern captures major, minor, patch and upstream's own kind of
	// pre-release. Any other suffix is a vendor's.
	versionPattern = regexp.MustCompile(
		`^[vV]?(\d{1,3})\.(\d{1,3})(?:\+|\.(\d{1,4})(?:-((?:alpha|beta|rc)\.(?:0|[1-9]\d*))(?:[.+-][\w.+-]*)?|[+-][\w.+-]+)?)?$`)
	// The semver library would read 1.31-1.33 as a pre-release of 1.31.
	tightRangePattern = regexp.MustCompile(`^v?\d+\.\d+-`)
	patchPattern      = regexp.MustCompile(`\.\d+\.\d`)
)

type form int

const (
	formAny form = iota
	formExact
	formMinor
	formRange
	formLatest
	formOldest
	formNewest
)

// Constraint is what a user asks of a component's version. The zero value asks nothing.
type Constraint struct {
	text    string
	form    form
	version *semver.Version     // formExact and formMinor
	ranges  *semver.Constraints // formRange
	// namesPatch says that a range may admit only part of a minor.
	namesPatch bool
}

// ParseConstraint reads one of:
//
//	v1.33.4          exactly that release; so are v1.33.4-eks-1a2b3c and v1.33.4+k3s1
//	v1.38.0-rc.0     exactly that pre-release
//	1.33             any release of that minor, or its emulation
//	>=1.31 <1.34     a semver range; a pre-release counts as its release
//	latest           the linked minor
//	oldest, newest   the limits of what the rules allow
//
// Empty text gives the zero Constraint. A version below the oldest Kubernetes
// or etcd that kwokctl runs is an error.
func ParseConstraint(text string) (Constraint, error) {
	constraint, err := parse(text)
	if err != nil {
		return Constraint{}, err
	}
	component := KubeApiserver
	if constraint.version != nil && constraint.version.Major() == etcdMajor {
		component = Etcd
	}
	err = constraint.validateFor(component)
	// A range is etcd's if it admits 3.x but not what lies between the products.
	if err != nil && (constraint.validateFor(Etcd) != nil || constraint.inRange(semver.New(2, 0, 0, "", ""))) {
		return Constraint{}, err
	}
	return constraint, nil
}

// ParseConstraintFor is ParseConstraint for a known component. It checks the
// name, and lets the kubelet and kubectl be older than the oldest API server.
func ParseConstraintFor(component, text string) (Constraint, error) {
	if err := checkComponent(component); err != nil {
		return Constraint{}, err
	}
	constraint, err := parse(text)
	if err == nil {
		err = constraint.validateFor(component)
	}
	if err != nil {
		return Constraint{}, err
	}
	return constraint, nil
}

// ParseReported reads the version that a component reports, without a vendor's
// suffix. It returns nil for what is no version of Kubernetes or etcd, such as
// "fake", "kwok-v0.8.0" or "v0.0.0-master".
func ParseReported(text string) *semver.Version {
	version, _ := parseVersion(strings.TrimSpace(text))
	if version == nil || (version.Major() != kubernetesMajor && version.Major() != etcdMajor) {
		return nil
	}
	return version
}

// ReportedMinor reads a field of /version, to which vendors append a plus sign. It gives 0 for one that is not reported.
func ReportedMinor(text string) int {
	number, _ := strconv.Atoi(strings.TrimSuffix(text, "+"))
	return number
}

// String returns the constraint as it was written.
func (c Constraint) String() string { return c.text }

// IsZero reports whether the constraint asks nothing.
func (c Constraint) IsZero() bool { return c.form == formAny }

func checkComponent(name string) error {
	if !slices.Contains(Components(), name) {
		return fmt.Errorf("unknown component %q: use one of %s", name, strings.Join(Components(), ", "))
	}
	return nil
}

func parse(text string) (Constraint, error) {
	text = strings.TrimSpace(text)
	if len(text) > maxConstraintLength {
		return Constraint{}, fmt.Errorf("a version may have at most %d characters, and this has %d", maxConstraintLength, len(text))
	}
	words := map[string]form{"": formAny, "latest": formLatest, "oldest": formOldest, "newest": formNewest}
	if form, ok := words[strings.ToLower(text)]; ok {
		return Constraint{text: text, form: form}, nil
	}
	if version, form := parseVersion(strings.TrimSpace(strings.TrimPrefix(text, "="))); version != nil {
		return Constraint{text: text, form: form, version: version}, nil
	}
	ranges, err := semver.NewConstraint(text)
	if err != nil || tightRangePattern.MatchString(text) {
		return Constraint{}, fmt.Errorf(
			"%q is not a version: write v1.33.4, 1.33, a range such as '>=1.31 <1.34', latest, oldest or newest", text)
	}
	return Constraint{text: text, form: formRange, ranges: ranges, namesPatch: patchPattern.MatchString(text)}, nil
}

func parseVersion(text string) (*semver.Version, form) {
	match := versionPattern.FindStringSubmatch(text)
	if match == nil {
		return nil, formAny
	}
	core, err := semver.NewVersion(match[1] + "." + match[2] + "." + cmp.Or(match[3], "0"))
	if err != nil {
		return nil, formAny
	}
	version := semver.New(core.Major(), core.Minor(), core.Patch(), match[4], "")
	if match[3] == "" {
		return version, formMinor
	}
	return version, formExact
}

// validateFor fails if no supported version of the component could meet the constraint.
func (c Constraint) validateFor(component string) error {
	minMinor := minMinorOf(component)
	switch {
	case c.form == formRange:
		for patch := range probeLimit {
			for minor := minMinor; minor < probeLimit; minor++ {
				if c.inRange(newVersion(component, minor, patch)) {
					return nil
				}
			}
		}
		if strings.Contains(c.text, ",") {
			return fmt.Errorf("%q matches no supported version of %s: a comma means \"and\"; give one version, or repeat the flag with `run`", c.text, component)
		}
		return fmt.Errorf("%q matches no supported version of %s: the oldest is %s", c.text, component, minorName(component, minMinor))
	case c.version == nil:
		return nil
	case known(component, c.version) == nil:
		return fmt.Errorf("%s is not a version of %s: those are %d.x, from %s on", c.text, component, majorOf(component), minorName(component, minMinor))
	case minorOf(c.version) >= minMinor:
		return nil
	}
	err := tooOldError(component, c.text)
	if meant := minorOf(c.version) * 10; c.form == formMinor && minorOf(c.version) < 10 && meant >= minMinor && component != Etcd {
		return fmt.Errorf("%w; if you meant %s, put it in quotes, as YAML drops the zero", err, minorName(component, meant))
	}
	return err
}

func tooOldError(component, what string) error {
	return fmt.Errorf("%s is too old: the oldest supported %s is %s", what, component, minorName(component, minMinorOf(component)))
}

func (c Constraint) inRange(version *semver.Version) bool {
	if version.Prerelease() != "" {
		version = semver.New(version.Major(), version.Minor(), version.Patch(), "", "")
	}
	return c.ranges != nil && c.ranges.Check(version)
}

// meets reports whether a choice is what the constraint asks for. An emulated
// minor is no release, so it meets only what admits that minor as a whole.
func (c Catalog) meets(choice Choice, constraint Constraint) bool {
	if choice.Version == nil {
		return true
	}
	switch constraint.form {
	case formExact:
		return equal(choice.release(), constraint.version)
	case formMinor:
		return choice.minor() == minorOf(constraint.version)
	case formLatest:
		return choice.minor() == minorOf(c.product(choice.Name).linked)
	case formRange:
		return constraint.inRange(choice.Version) &&
			(choice.Source != Emulated || constraint.inRange(newVersion(choice.Name, choice.minor(), probeLimit)))
	}
	return true
}
