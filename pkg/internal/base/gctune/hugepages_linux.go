package gctune

import (
	"bytes"
	"os"
	"unsafe"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
)

// useHugePages asks for huge pages for Go's heap, and moves its first bytes to some now. The load
// touches memory all over the heap, and a miss in the TLB costs most in a virtual machine.
// These are only hints: a kernel before 6.1 leaves the move to khugepaged.
func useHugePages(first uint64) {
	// MADV_COLLAPSE would ignore this setting.
	if setting, err := os.ReadFile("/sys/kernel/mm/transparent_hugepage/enabled"); err != nil || bytes.Contains(setting, []byte("[never]")) {
		return
	}
	start, length := heapMappings()
	advise(start, length, unix.MADV_HUGEPAGE)
	advise(start, min(length, uintptr(first)), unix.MADV_COLLAPSE)
}

// useSmallPages keeps the kernel from filling in the pages that Go has returned.
func useSmallPages() {
	start, length := heapMappings()
	advise(start, length, unix.MADV_NOHUGEPAGE)
}

func advise(start, length, advice uintptr) {
	_, _, _ = unix.Syscall(unix.SYS_MADVISE, start, length, advice)
}

// heapMappings returns the adjacent writable mappings around an object of the heap.
func heapMappings() (start, length uintptr) {
	self, err := procfs.Self()
	if err != nil {
		return 0, 0
	}
	mappings, _ := self.ProcMaps()
	inHeap := uintptr(unsafe.Pointer(unsafe.SliceData(mappings)))
	for _, mapping := range mappings {
		if !mapping.Perms.Write {
			continue
		}
		if mapping.StartAddr != start+length {
			if inHeap < mapping.StartAddr {
				break
			}
			start = mapping.StartAddr
		}
		length = mapping.EndAddr - start
	}
	return start, length
}
