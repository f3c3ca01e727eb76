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
	left := uintptr(first)
	// One call for all would end at the first mapping that has a busy page.
	for _, mapping := range heapMappings() {
		advise(mapping, mapping.EndAddr-mapping.StartAddr, unix.MADV_HUGEPAGE)
		if length := min(mapping.EndAddr-mapping.StartAddr, left); length > 0 {
			advise(mapping, length, unix.MADV_COLLAPSE)
			left -= length
		}
	}
}

// useSmallPages keeps the kernel from filling in the pages that Go has returned.
func useSmallPages() {
	for _, mapping := range heapMappings() {
		advise(mapping, mapping.EndAddr-mapping.StartAddr, unix.MADV_NOHUGEPAGE)
	}
}

func advise(mapping *procfs.ProcMap, length, advice uintptr) {
	_, _, _ = unix.Syscall(unix.SYS_MADVISE, mapping.StartAddr, length, advice)
}

// heapMappings returns the adjacent writable mappings around an object of the heap.
func heapMappings() (heap []*procfs.ProcMap) {
	self, err := procfs.Self()
	if err != nil {
		return nil
	}
	mappings, _ := self.ProcMaps()
	inHeap := uintptr(unsafe.Pointer(unsafe.SliceData(mappings)))
	for _, mapping := range mappings {
		if !mapping.Perms.Write {
			continue
		}
		if len(heap) > 0 && mapping.StartAddr != heap[len(heap)-1].EndAddr {
			if inHeap < mapping.StartAddr {
				break
			}
			heap = nil
		}
		heap = append(heap, mapping)
	}
	return heap
}
