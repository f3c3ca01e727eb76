// Package etcdctl runs the linked etcdctl.
package etcdctl

import (
	"os"
	"os/signal"

	"github.com/spf13/cobra"
	"go.etcd.io/etcd/etcdctl/v3/ctlv3"
)

// Contain undoes what linking etcdctl does to every other command of the
// process: they would take any prefix of a subcommand's name for it.
func Contain() { cobra.EnablePrefixMatching = false }

// Run turns this process into etcdctl with the given arguments. etcdctl uses
// the process's own streams and signals, and exits it on failure, with its own exit code.
func Run(args []string) error {
	// These are for another etcd, and beside their flags etcdctl refuses them.
	for _, name := range []string{"API", "ENDPOINTS", "CACERT", "CERT", "KEY"} {
		if err := os.Unsetenv("ETCDCTL_" + name); err != nil {
			return err
		}
	}
	cobra.EnablePrefixMatching = true
	signal.Reset()
	os.Args = append([]string{"etcdctl"}, args...)
	ctlv3.MustStart()
	return nil
}
