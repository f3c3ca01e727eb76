//go:build linux && !amd64

package sandbox

func olderChownCalls() []uint32 { return nil }
