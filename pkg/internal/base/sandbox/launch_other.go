//go:build !linux

package sandbox

import (
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"syscall"
)

// Check says that sandboxes need Linux.
func Check() error {
	return errors.New("containers run only on Linux, as they need its namespaces: use a Linux virtual machine, or run the controller on the host with `kwokctl run --with`")
}

// Main fails, as there is no supervisor on this system.
func Main() int {
	fmt.Fprintln(os.Stderr, "Error:", Check())
	return 1
}

func launch(*os.File, io.Writer) (*exec.Cmd, error) { return nil, Check() }

func socketPair() (*net.UnixConn, *os.File, error) { return nil, nil, Check() }

func replaceSocket(syscall.RawConn, *os.File) error { return Check() }
