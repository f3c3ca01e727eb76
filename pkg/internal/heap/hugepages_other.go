//go:build !linux

package heap

func adviseHugePages(bool) {}
