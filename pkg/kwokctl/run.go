// Package kwokctl is the kwokctl program.
package kwokctl

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/kwokctl/kwokctl/pkg/internal/base/interrupt"
	"github.com/kwokctl/kwokctl/pkg/internal/base/sandbox"
	"github.com/kwokctl/kwokctl/pkg/internal/base/ui"
	"github.com/kwokctl/kwokctl/pkg/internal/cmd/kwokctl"
	"github.com/kwokctl/kwokctl/pkg/internal/linked/controlplane"
	"github.com/kwokctl/kwokctl/pkg/internal/linked/etcdctl"
	"github.com/kwokctl/kwokctl/pkg/internal/linked/etcddata"
	"github.com/kwokctl/kwokctl/pkg/internal/linked/kubectl"
	_ "github.com/kwokctl/kwokctl/pkg/internal/linked/kubectl/untranslated" // shortens the start
	"github.com/kwokctl/kwokctl/pkg/internal/runner"
)

// Run is the whole program, and returns its exit code. It owns the process:
// its arguments, streams, environment and signals. A cluster's daemon and its
// children are this same executable, so main must call Run and nothing else.
func Run() int {
	name := filepath.Base(os.Args[0])
	if name == sandbox.Name {
		return sandbox.Main()
	}
	etcdctl.Contain()
	// Called by a component's name, as children and exported copies are, it is that program.
	if upstream := controlplane.Command(name); upstream != nil {
		return upstream()
	}
	if err := run(name); err != nil {
		fmt.Fprintln(os.Stderr, "Error:", err)
		return kwokctl.ExitCode(err)
	}
	return 0
}

func run(name string) error {
	if name == "kubectl" {
		return kubectl.Run(os.Args[1:], nil)
	}
	return kwokctl.Execute(interrupt.Context(), os.Args[1:], kwokctl.Dependencies{
		Streams: ui.Streams{In: os.Stdin, Out: os.Stdout, Err: os.Stderr},
		Environ: os.Environ(),
		Host:    &controlplane.Host{},
		Kubectl: kubectl.Run,
		Etcdctl: etcdctl.Run,
		Etcd:    etcddata.Editor{},
		Filter:  controlplane.Filter,

		NewRunner:    runner.New,
		EmulationGap: controlplane.EmulationGap,
	})
}
