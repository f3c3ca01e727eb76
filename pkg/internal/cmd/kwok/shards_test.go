package kwok

import (
	"strings"
	"testing"

	"github.com/spf13/pflag"

	"github.com/kwokctl/kwokctl/internal/testutil"
)

func TestShardFlags(t *testing.T) {
	for _, test := range []struct{ flags, want string }{
		{"", "in ."},
		{"--shard-group=g", "g in kube-system."},
		{"--shard-group=g --shard-namespace=n", "g in n."},
		{"--shard-namespace=n", "add --shard-group"},
		{"--shard-group=", `shard group "" is not a valid name`},
		{"--shard-group=A/b", `shard group "A/b" is not a valid name`},
		{"--shard-group=g --shard-namespace=", `shard namespace ""`},
	} {
		t.Run(test.flags, func(t *testing.T) {
			flags := pflag.NewFlagSet("", pflag.ContinueOnError)
			shards := addShardFlags(flags)
			testutil.NoError(t, flags.Parse(strings.Fields(test.flags)))
			settings, err := shards.settings()
			if err == nil {
				err = settings.Validate()
			}
			got := settings.Group + " in " + settings.Namespace + "."
			if err != nil {
				got = err.Error()
			}
			if !strings.Contains(got, test.want) {
				t.Errorf("got %s, want %s", got, test.want)
			}
		})
	}
}
