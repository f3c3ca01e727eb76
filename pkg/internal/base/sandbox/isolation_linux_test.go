package sandbox

import (
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

func TestContainerSeesNothingOfTheHost(t *testing.T) {
	t.Setenv("HOST_SECRET", "secret")
	secret := filepath.Join(files(t, map[string]string{"secret": "secret"}), "secret")
	inherited := must(unix.Open(secret, unix.O_RDONLY, 0))(t)
	defer func() { _ = unix.Close(inherited) }()
	listener := must(net.Listen("tcp", "127.0.0.1:0"))(t)
	defer func() { _ = listener.Close() }()
	go tellPeers(listener)

	forEachUser(t, func(t *testing.T, spec ContainerSpec) {
		s := newSupervisor(t)
		c := run(t, newPod(t, s, "10.0.0.1"), spec)
		for _, root := range []string{"", "/..", "/proc/1/root", "/proc/1/cwd/../..", "/proc/self/root/.."} {
			c.wantPart("no such file", "cat", root+secret)
		}
		c.wantPart("no such file", "ls", "/sys/kernel")
		c.want("fd full null ptmx pts random shm stderr stdin stdout tty urandom zero", "ls", "/dev")
		c.want(tool+" wait", "processes")
		c.want("", "cat", "/proc/1/environ")
		c.want("", "cat", "/proc/self/environ")
		for _, dir := range []string{"/proc/1/fd/", "/proc/self/fd/"} {
			for fd := range strings.FieldsSeq(c.tool("ls", dir)) {
				if file := c.tool("readlink", dir+fd); strings.Contains(file, "secret") || strings.HasPrefix(file, "socket:") {
					t.Errorf("%s%s is %s", dir, fd, file)
				}
			}
		}
		c.want("lo eth0", "links")
		c.wantPart("connection refused", "dial", listener.Addr().String())
		_, err := s.Dial(t.Context(), listener.Addr().(*net.TCPAddr).AddrPort())
		wantError(t, err, "connection refused")
	})
}

func TestKernelInterfacesAreClosed(t *testing.T) {
	forEachUser(t, func(t *testing.T, spec ContainerSpec) {
		c := run(t, newPod(t, newSupervisor(t)), spec)
		c.want("operation not permitted", "call", "keyctl")
		c.want("address family not supported by protocol", "call", "vsock")
		c.want("read-only file system", "call", "chmod-null")
		c.want("read-only file system", "call", "chmod-stdin")
		c.want("ok", "write", "/dev/null", "text")
		c.wantPart("/proc/sys ro,", "cat", "/proc/self/mountinfo")
		if os.Geteuid() == 0 {
			c.wantPart("/proc/meminfo ro,", "cat", "/proc/self/mountinfo")
		}
		c.wantPart("/proc/keys ro,", "cat", "/proc/self/mountinfo")
		c.wantPart(map[uint32]string{0: "CapEff:\t00000000200425fb", 1000: "CapEff:\t0000000000000000"}[spec.User], "cat", "/proc/1/status")
	})
}

func TestSupervisorIsOutOfReach(t *testing.T) {
	forEachUser(t, func(t *testing.T, spec ContainerSpec) {
		pod := must(newSupervisor(t).NewPod(PodSpec{ShareProcesses: true}))(t)
		c := run(t, pod, spec)
		for _, link := range []string{"root", "cwd", "exe"} {
			c.wantPart("permission denied", "readlink", "/proc/1/"+link)
		}
		spec.Command.Args = []string{"/proc/self/exe", "-test.run=^$"}
		_, err := pod.Run(withTool(spec))
		wantError(t, err, "permission denied")
		_, err = c.Exec(spec.Command)
		wantError(t, err, "permission denied")
	})
}

func TestSysctls(t *testing.T) {
	s := newSupervisor(t)
	const path = "/proc/sys/net/ipv4/tcp_keepalive_time"
	onHost := string(must(os.ReadFile(path))(t))
	pod := must(s.NewPod(PodSpec{Sysctls: map[string]string{"net.ipv4.tcp_keepalive_time": "123", "kernel/shm_rmid_forced": "1"}}))(t)
	c := run(t, pod, ContainerSpec{})
	c.want("123", "cat", path)
	c.want("1", "cat", "/proc/sys/kernel/shm_rmid_forced")
	if now := string(must(os.ReadFile(path))(t)); now != onHost {
		t.Errorf("the host's sysctl went from %q to %q", onHost, now)
	}
	for name, want := range map[string]string{
		"vm.missing": "not of a pod's", "net/../vm/missing": "not of a pod's", "net.//.vm.missing": "not of a pod's",
		"net.missing": "no such file", "net.ipv4.tcp_keepalive_time": "invalid argument",
	} {
		_, err := s.NewPod(PodSpec{Sysctls: map[string]string{name: "word"}})
		wantError(t, err, want)
	}
}
