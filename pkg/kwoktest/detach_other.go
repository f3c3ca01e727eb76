//go:build !unix

package kwoktest

import "os/exec"

// kwokctl does not run here, but a module that imports this package must still compile.
func detach(*exec.Cmd) {}
