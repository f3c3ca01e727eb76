package seccomp

import (
	"runtime"
	"syscall"

	"golang.org/x/sys/unix"
)

// Offsets in the kernel's struct seccomp_data. The argument is the lower half of the first.
const (
	offsetOfCall         = 0
	offsetOfArchitecture = 4
	offsetOfArgument     = 16
)

// x32Calls is the first call number of amd64's second calling convention.
const x32Calls = 0x40000000

// Supported says whether Filter knows this architecture.
func Supported() bool {
	_, known := auditArchitecture()
	return known
}

func auditArchitecture() (id uint32, known bool) {
	id, known = map[string]uint32{"amd64": unix.AUDIT_ARCH_X86_64, "arm64": unix.AUDIT_ARCH_AARCH64}[runtime.GOARCH]
	return id, known
}

// Filter returns the containers' filter. It leaves out calls that the kernel refuses to a user namespace anyway.
func Filter() []unix.SockFilter {
	var f filter
	architecture, _ := auditArchitecture()

	// Other calling conventions have other numbers, which would pass the rules below.
	f.load(offsetOfArchitecture)
	f.jump(unix.BPF_JEQ, architecture, 1, 0)
	f.fail(unix.ENOSYS)
	f.load(offsetOfCall)
	f.jump(unix.BPF_JGE, x32Calls, 0, 1)
	f.fail(unix.ENOSYS)

	// A container has one user and one group. Programs that switch to another, or give files away, carry on as that one.
	f.answer(0, olderChownCalls()...)
	f.answer(0, unix.SYS_FCHOWN, unix.SYS_FCHOWNAT, unix.SYS_SETUID, unix.SYS_SETGID, unix.SYS_SETREUID, unix.SYS_SETREGID,
		unix.SYS_SETRESUID, unix.SYS_SETRESGID, unix.SYS_SETGROUPS)

	// No namespace separates these from the host, or they expose much of the kernel.
	f.answer(unix.EPERM, unix.SYS_KEYCTL, unix.SYS_ADD_KEY, unix.SYS_REQUEST_KEY, unix.SYS_BPF, unix.SYS_PERF_EVENT_OPEN,
		unix.SYS_USERFAULTFD, unix.SYS_SYSLOG, unix.SYS_QUOTACTL, unix.SYS_QUOTACTL_FD, unix.SYS_OPEN_BY_HANDLE_AT,
		unix.SYS_FANOTIFY_INIT, unix.SYS_SETNS, unix.SYS_MOUNT, unix.SYS_UMOUNT2, unix.SYS_PIVOT_ROOT, unix.SYS_FSOPEN, unix.SYS_OPEN_TREE)

	// A filter cannot see what these are asked to do. With ENOSYS, programs use the older calls.
	f.answer(unix.ENOSYS, unix.SYS_CLONE3, unix.SYS_IO_URING_SETUP, unix.SYS_IO_URING_ENTER, unix.SYS_IO_URING_REGISTER)

	// A user namespace would give back all capabilities. CLONE_PARENT would give the supervisor a child that it does not wait for.
	f.refuseFlags(unix.SYS_UNSHARE, unix.CLONE_NEWUSER)
	f.refuseFlags(unix.SYS_CLONE, unix.CLONE_NEWUSER|unix.CLONE_PARENT)

	// Some other families, such as AF_VSOCK, ignore the network namespace.
	for _, call := range []uint32{unix.SYS_SOCKET, unix.SYS_SOCKETPAIR} {
		f.allowFamilies(call, unix.AF_UNIX, unix.AF_INET, unix.AF_INET6, unix.AF_NETLINK)
	}

	f.allow()
	return f
}

// filter is a BPF program. Between its rules, the call's number is loaded.
type filter []unix.SockFilter

func (f *filter) load(offset uint32) {
	*f = append(*f, unix.SockFilter{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: offset})
}

func (f *filter) jump(test uint16, value uint32, skipIfTrue, skipIfFalse int) {
	*f = append(*f, unix.SockFilter{Code: unix.BPF_JMP | test | unix.BPF_K, K: value, Jt: uint8(skipIfTrue), Jf: uint8(skipIfFalse)})
}

func (f *filter) allow() {
	*f = append(*f, unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ALLOW})
}

func (f *filter) fail(errno syscall.Errno) {
	*f = append(*f, unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ERRNO | uint32(errno)})
}

// answer makes calls return errno without running. With 0 they succeed.
func (f *filter) answer(errno syscall.Errno, calls ...uint32) {
	for _, call := range calls {
		f.jump(unix.BPF_JEQ, call, 0, 1)
		f.fail(errno)
	}
}

func (f *filter) refuseFlags(call, flags uint32) {
	var rule filter
	rule.load(offsetOfArgument)
	rule.jump(unix.BPF_JSET, flags, 0, 1)
	rule.fail(unix.EPERM)
	rule.allow()
	f.forCall(call, rule)
}

func (f *filter) allowFamilies(call uint32, families ...uint32) {
	var rule filter
	rule.load(offsetOfArgument)
	for _, family := range families {
		rule.jump(unix.BPF_JEQ, family, 0, 1)
		rule.allow()
	}
	rule.fail(unix.EAFNOSUPPORT)
	f.forCall(call, rule)
}

// forCall adds a rule that always returns.
func (f *filter) forCall(call uint32, rule filter) {
	f.jump(unix.BPF_JEQ, call, 0, len(rule))
	*f = append(*f, rule...)
}
