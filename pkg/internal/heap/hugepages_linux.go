package heap

import (
	"fmt"
	"os"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"
)

// adviseHugePages says whether the kernel should back the heap with huge pages.
// It is advice: where the kernel cannot take it, only speed is lost.
func adviseHugePages(wanted bool) {
	advice := []uintptr{unix.MADV_NOHUGEPAGE}
	if wanted {
		// The first is for pages to come. Go uses new ones at once, so most need the second.
		advice = []uintptr{unix.MADV_HUGEPAGE, unix.MADV_COLLAPSE}
	}
	maps, _ := os.ReadFile("/proc/self/maps")
	// What was read is on the heap, and so shows where that is.
	start, end := adjoining(string(maps), uintptr(unsafe.Pointer(unsafe.SliceData(maps))))
	for _, each := range advice {
		_, _, _ = unix.Syscall(unix.SYS_MADVISE, start, end-start, each)
	}
}

// adjoining returns the unbroken run of anonymous, writable mappings around an address.
func adjoining(maps string, address uintptr) (start, end uintptr) {
	for line := range strings.Lines(maps) {
		var from, to uintptr
		_, err := fmt.Sscanf(line, "%x-%x rw-p 00000000 00:00 0", &from, &to)
		switch {
		case err == nil && from == end:
			end = to
		case start <= address && address < end:
			return start, end
		case err == nil:
			start, end = from, to
		}
	}
	if start <= address && address < end {
		return start, end
	}
	return 0, 0
}
