// Package kwok is the kwok program: the node simulator alone, for any API server.
package kwok

import (
	"fmt"
	"os"

	"github.com/kwokctl/kwokctl/pkg/internal/base/interrupt"
	"github.com/kwokctl/kwokctl/pkg/internal/cmd/kwok"
)

// Run is the whole program, and returns its exit code. It owns the process:
// its arguments, streams, environment and signals.
func Run() int {
	if err := kwok.NewCommand(os.Args[1:], os.Getenv).ExecuteContext(interrupt.Context()); err != nil {
		fmt.Fprintln(os.Stderr, "Error:", err)
		return 1
	}
	return 0
}
