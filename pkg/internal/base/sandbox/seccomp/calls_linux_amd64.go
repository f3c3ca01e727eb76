package seccomp

import "golang.org/x/sys/unix"

// olderChownCalls exist only on some architectures.
func olderChownCalls() []uint32 { return []uint32{unix.SYS_CHOWN, unix.SYS_LCHOWN} }
