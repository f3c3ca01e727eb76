package command

import (
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

// elementCost is what an argument or an element of an array costs beyond its bytes.
const elementCost = 16

// environment holds the variables that a shell inherits.
type environment struct {
	expand.Environ
	follower *follower
}

func (f *follower) environment(env []string) environment {
	return environment{Environ: expand.ListEnviron(env...), follower: f}
}

// ourName renames the variables that the interpreter would read from the host or generate randomly.
func ourName(name string) string {
	switch name {
	case "$", "!", "PPID", "RANDOM", "SRANDOM", "SECONDS":
		return hookMark + name
	}
	return name
}

func (e environment) Get(name string) expand.Variable {
	if variable := e.Environ.Get(name); variable.IsSet() {
		return variable
	}
	f, value := e.follower, ""
	switch name {
	case "HOME":
		value = "/root"
	case "UID", "EUID", "GID", hookMark + "PPID":
		value = "0"
	case hookMark + "$":
		value = "1"
	case hookMark + "!":
		if f.lastJob == 0 {
			return expand.Variable{}
		}
		value = jobID(f.lastJob)
	case hookMark + "RANDOM", hookMark + "SRANDOM":
		value = strconv.Itoa(f.random.IntN(1 << 15))
	case hookMark + "SECONDS":
		value = strconv.Itoa(int(f.now / time.Second))
	default:
		// The interpreter asks for "HOME user" before it looks ~user up on the host.
		if !strings.HasPrefix(name, "HOME ") {
			return expand.Variable{}
		}
		value = f.giveUp().Error()
	}
	return expand.Variable{Set: true, Kind: expand.String, Str: value}
}

// exported returns what a program inherits, in order of name.
func exported(env expand.Environ) []string {
	all := maps.Collect(env.Each)
	var pairs []string
	for _, name := range slices.Sorted(maps.Keys(all)) {
		if variable := all[name]; variable.Exported && variable.IsSet() && variable.Kind == expand.String {
			pairs = append(pairs, name+"="+variable.Str)
		}
	}
	return pairs
}

// chargeVariable charges for a variable that is about to be expanded. It must be known, and within limit.
func (f *follower) chargeVariable(env expand.Environ, name string, limit int) error {
	if name == "@" || name == "*" || name != "" && strings.Trim(name, "0123456789") == "" {
		return f.spend(f.maxArgsSize)
	}
	variable := env.Get(name)
	if !variable.IsSet() && mayBeHidden(name, f.hidden) {
		return f.giveUp()
	}
	size := 0
	for _, value := range append([]string{variable.Str}, variable.List...) {
		if size += len(value) + elementCost; size > limit || strings.Contains(value, unknownMark) {
			return f.giveUp()
		}
	}
	return f.spend(size)
}

// mayBeHidden reports whether a real container could have a variable that its spec does not name.
func mayBeHidden(name string, prefixes []string) bool {
	return syntax.ValidName(name) && (strings.HasSuffix(name, "_SERVICE_HOST") || strings.HasSuffix(name, "_SERVICE_PORT") ||
		slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) }))
}

// number returns the value of an operand in arithmetic. The interpreter would
// take text that is no number for an expression, which nothing has rewritten.
func (f *follower) number(env expand.Environ, text string) (string, error) {
	if text = strings.TrimSpace(text); syntax.ValidName(text) {
		if err := f.chargeVariable(env, ourName(text), maxValue); err != nil {
			return "", err
		}
		text = strings.TrimSpace(env.Get(ourName(text)).String())
	}
	if text == "" {
		return "0", nil
	}
	if _, err := strconv.ParseInt(strings.TrimPrefix(text, "10#"), 10, 64); err != nil {
		if _, err := strconv.ParseInt(text, 0, 64); err != nil {
			return "", f.giveUp()
		}
	}
	return text, nil
}
