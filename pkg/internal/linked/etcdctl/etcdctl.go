// Package etcdctl runs the linked etcdctl.
package etcdctl

import (
	"errors"
	"os"
	"os/signal"
	"slices"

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
	// etcdctl answers an unknown subcommand with its help, and no error. cobra calls this only for a known one.
	ran := slices.Contains(args, "--help") || slices.Contains(args, "-h")
	cobra.OnInitialize(func() { ran = true })
	ctlv3.MustStart()
	if !ran {
		return errors.New("etcdctl did nothing: name one of the commands above; `snapshot status` and `snapshot restore` have moved to etcd's etcdutl")
	}
	return nil
}
