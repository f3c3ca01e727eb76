//go:build linux && !amd64

package seccomp

func olderChownCalls() []uint32 { return nil }
