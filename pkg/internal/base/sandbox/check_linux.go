package sandbox

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"runtime"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/kwokctl/kwokctl/pkg/internal/base/sandbox/seccomp"
)

// Check returns nil if sandboxes work on this machine, and otherwise the cause and the remedy.
func Check() error {
	if !seccomp.Supported() {
		return fmt.Errorf("containers run only on amd64 and arm64, not on %s", runtime.GOARCH)
	}
	s := newScript()
	s.closeOtherFiles()
	s.mapIDs(0, uint32(os.Geteuid()), 0, uint32(os.Getegid()))
	s.mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE)
	s.mount("proc", "/proc", "proc", procMountFlags())
	s.makeReadOnly("/proc")
	process, err := s.run(supervisorNamespaces)
	if err != nil {
		return fmt.Errorf("containers cannot run here (%w): %s", err, remedy(err, os.DirFS("/")))
	}
	process.wait()
	return nil
}

// remedy looks in the machine's files for the reason why the namespaces could not be set up.
func remedy(err error, machine fs.FS) string {
	sysctlIs := func(name, value string) bool {
		content, _ := fs.ReadFile(machine, "proc/sys/"+strings.ReplaceAll(name, ".", "/"))
		return strings.TrimSpace(string(content)) == value
	}
	exists := func(path string) bool {
		_, err := fs.Stat(machine, path)
		return err == nil
	}
	for _, kind := range []string{"user", "mnt", "pid", "net"} {
		if name := "user.max_" + kind + "_namespaces"; sysctlIs(name, "0") {
			return "namespaces are turned off; allow them with `sudo sysctl -w " + name + "=15000`"
		}
	}
	switch {
	case errors.Is(err, unix.ENOSYS):
		return "they need Linux 5.12 or later"
	case errors.Is(err, unix.ENOSPC):
		return "there are too many namespaces; stop other clusters, or raise that sysctl with `sudo sysctl -w`"
	case exists(".dockerenv") || exists("run/.containerenv") || exists("var/run/secrets/kubernetes.io"):
		return "the container that kwokctl runs in forbids user namespaces; run kwokctl on the host, or make that container privileged"
	case sysctlIs("kernel.apparmor_restrict_unprivileged_userns", "1"):
		return "AppArmor restricts user namespaces; allow them with `sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0`"
	case sysctlIs("kernel.unprivileged_userns_clone", "0"):
		return "user namespaces are for root only; allow them with `sudo sysctl -w kernel.unprivileged_userns_clone=1`"
	}
	return "they need Linux 5.12 or later with user namespaces, outside any chroot, container or security policy that forbids those"
}

// procMountFlags repeats the access time flags of /proc, which a user namespace may not change.
func procMountFlags() uintptr {
	flags := uintptr(unix.MS_NOSUID | unix.MS_NODEV | unix.MS_NOEXEC)
	var stat unix.Statfs_t
	if unix.Statfs("/proc", &stat) != nil {
		return flags
	}
	if stat.Flags&unix.ST_NODIRATIME != 0 {
		flags |= unix.MS_NODIRATIME
	}
	if stat.Flags&unix.ST_NOATIME != 0 {
		flags |= unix.MS_NOATIME
	} else if stat.Flags&unix.ST_RELATIME == 0 {
		flags |= unix.MS_STRICTATIME
	}
	return flags
}
