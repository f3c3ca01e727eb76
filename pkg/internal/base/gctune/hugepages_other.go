//go:build !linux

package gctune

func useHugePages(uint64) {}

func useSmallPages() {}
