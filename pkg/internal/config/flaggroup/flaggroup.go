// Package flaggroup sorts the flags of `create cluster`, and of the commands that share them, under headings.
package flaggroup

import (
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// Group is the heading of some flags.
type Group string

// The groups.
const (
	Common        Group = "Common Flags"
	General       Group = "General Flags"
	Simulation    Group = "Simulation Flags"
	ControlPlane  Group = "Control Plane Flags"
	Network       Group = "Network Flags"
	Versions      Group = "Version, Binary and Image Flags"
	Global        Group = "Global Flags"
	Compatibility Group = "kwok Compatibility Flags"
)

const annotation = "kwokctl.dev/group"

// Add puts a flag into the group. The empty group takes none.
func (g Group) Add(flag *pflag.Flag) {
	if g != "" {
		flag.Annotations = map[string][]string{annotation: {string(g)}}
	}
}

// Section is the visible flags of one group.
type Section struct {
	Group Group
	Flags *pflag.FlagSet
}

// Split returns a command's own and inherited flags by group, in the order of the help.
// It returns nil if none of the command's flags has a group.
func Split(command *cobra.Command) []Section {
	var sections []Section
	for _, group := range []Group{Common, General, Simulation, ControlPlane, Network, Versions, Global, Compatibility} {
		sections = append(sections, Section{group, pflag.NewFlagSet(string(group), pflag.ContinueOnError)})
	}
	grouped := false
	for group, flags := range map[Group]*pflag.FlagSet{General: command.LocalFlags(), Global: command.InheritedFlags()} {
		flags.VisitAll(func(flag *pflag.Flag) {
			group := group
			if declared := flag.Annotations[annotation]; declared != nil {
				group, grouped = Group(declared[0]), true
			} else if slices.Contains([]string{"name", "config", "kubeconfig", "dry-run"}, flag.Name) {
				group = Common // These are not options, and commands with no groups have them too.
			}
			sections[slices.IndexFunc(sections, func(s Section) bool { return s.Group == group })].Flags.AddFlag(flag)
		})
	}
	if !grouped {
		return nil
	}
	return slices.DeleteFunc(sections, func(s Section) bool { return !s.Flags.HasAvailableFlags() })
}
