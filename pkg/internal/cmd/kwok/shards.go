package kwok

import (
	"cmp"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/pflag"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kwokctl/kwokctl/pkg/internal/simulator/shard"
)

// shardFlags make the program one of several replicas.
type shardFlags struct{ flags *pflag.FlagSet }

func addShardFlags(flags *pflag.FlagSet) shardFlags {
	flags.String("shard-group", "", "Share the nodes with the other replicas that give this `name`; all must have the same configuration")
	flags.String("shard-namespace", metav1.NamespaceSystem, "The `namespace` of those replicas' Leases")
	return shardFlags{flags}
}

// settings are zero without --shard-group. An empty one, as from an unset variable, must not make each replica manage all nodes.
func (f shardFlags) settings() (shard.Settings, error) {
	group, namespace := f.flags.Lookup("shard-group"), f.flags.Lookup("shard-namespace")
	if !group.Changed {
		if namespace.Changed {
			return shard.Settings{}, errors.New("flag --shard-namespace: the nodes are not shared; add --shard-group")
		}
		return shard.Settings{}, nil
	}
	host, _ := os.Hostname() // It is only for people to read.
	return shard.Settings{
		Group: group.Value.String(), Namespace: namespace.Value.String(), Holder: fmt.Sprint(cmp.Or(host, "kwok"), "_", os.Getpid()),
	}, nil
}
