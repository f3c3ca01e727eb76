//go:build e2e && linux

// Package fidelity holds the simulator to the real kubelet. See docs/internals/fidelity.md.
package fidelity

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"syscall"
	"testing"

	"github.com/vishvananda/netlink"
)

const (
	inNamespaces = "KWOKCTL_TEST_IN_NAMESPACES"
	// kubeletAddress is on loopback. A kubelet refuses 127.0.0.1.
	kubeletAddress = "192.0.2.1"
	// scratch is a tmpfs that only this test sees.
	scratch = "/run"
)

var (
	all   = flag.Bool("all", false, "Run every scenario, and not only those for CI")
	only  = flag.String("only", "", "Run the scenarios and generated cases whose names match this pattern")
	cases = flag.Int("cases", 0, "The number of generated cases")
	seed  = flag.Uint64("seed", 1, "The seed of the generated cases")
	tries = flag.Int("tries", 4, "How often a scenario may run before its differences count")
)

// TestMain runs the tests again in namespaces of their own. The kubelets then reach
// no network, socket, log or kernel messages of the host, and end with the test.
func TestMain(m *testing.M) {
	if os.Getenv(inNamespaces) != "" {
		if err := isolate(); err != nil {
			fmt.Fprintln(os.Stderr, "set up the namespaces:", err)
			os.Exit(1)
		}
		os.Exit(m.Run())
	}
	again := exec.Command("/proc/self/exe", os.Args[1:]...)
	again.Stdout, again.Stderr, again.Env = os.Stdout, os.Stderr, append(os.Environ(), inNamespaces+"=1", "TMPDIR="+scratch)
	again.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  syscall.CLONE_NEWUSER | syscall.CLONE_NEWNET | syscall.CLONE_NEWNS | syscall.CLONE_NEWPID,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
		Pdeathsig:   syscall.SIGKILL,
	}
	if err := again.Run(); err != nil {
		fmt.Fprintln(os.Stderr, "the test, which needs user namespaces:", err)
		os.Exit(1)
	}
}

func isolate() error {
	loopback, err := netlink.LinkByName("lo")
	if err != nil {
		return err
	}
	address, err := netlink.ParseAddr(kubeletAddress + "/32")
	if err != nil {
		return err
	}
	return errors.Join(
		netlink.LinkSetUp(loopback), netlink.AddrAdd(loopback, address),
		syscall.Mount("", "/", "", syscall.MS_REC|syscall.MS_PRIVATE, ""),
		syscall.Mount("proc", "/proc", "proc", syscall.MS_NOSUID|syscall.MS_NODEV|syscall.MS_NOEXEC, ""),
		syscall.Mount("tmpfs", scratch, "tmpfs", 0, ""), syscall.Mount("tmpfs", "/var/log", "tmpfs", 0, ""),
		syscall.Mount("/dev/null", "/dev/kmsg", "", syscall.MS_BIND, ""),
	)
}
