package kwokctl

import (
	"strings"
	"testing"

	"github.com/spf13/pflag"

	"github.com/kwokctl/kwokctl/internal/testutil"
	"github.com/kwokctl/kwokctl/pkg/internal/config/flaggroup"
)

func TestEachVisibleCommandHasAGroup(t *testing.T) {
	for _, command := range testutil.Must(NewRoot(Dependencies{}))(t).Commands() {
		if command.IsAvailableCommand() && command.GroupID == "" {
			t.Errorf("%s has no group", command.Name())
		}
	}
}

func TestCreateListsItsFlagsByGroup(t *testing.T) {
	create, _, err := testutil.Must(NewRoot(Dependencies{}))(t).Find([]string{"create", "cluster"})
	if err != nil {
		t.Fatal(err)
	}
	sections := flaggroup.Split(create)
	common := 0
	sections[0].Flags.VisitAll(func(*pflag.Flag) { common++ })
	if first, last := sections[0].Group, sections[len(sections)-1].Group; first != flaggroup.Common || common != 11 || last != flaggroup.Compatibility {
		t.Errorf("the help begins with %d %s, and ends with %s", common, first, last)
	}
	help := create.UsageString()
	create.Flags().VisitAll(func(flag *pflag.Flag) {
		listed := 0
		for line := range strings.Lines(help) {
			if strings.HasPrefix(line, "      --"+flag.Name+" ") || strings.HasPrefix(line, "  -"+flag.Shorthand+", --"+flag.Name+" ") {
				listed++
			}
		}
		if listed > 1 || (listed == 0) != flag.Hidden {
			t.Errorf("--%s is listed %d times:\n%s", flag.Name, listed, help)
		}
	})
}
