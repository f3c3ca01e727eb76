package gctune

import (
	"testing"
	"unsafe"
)

func TestHeapMappingsHoldTheHeapAlone(t *testing.T) {
	large := make([]byte, 8<<20)
	heap := heapMappings()
	start := heap[0].StartAddr
	length := heap[len(heap)-1].EndAddr - start
	holds := func(pointer *byte) bool { return uintptr(unsafe.Pointer(pointer))-start < length }
	if !holds(&large[0]) || !holds(&large[len(large)-1]) || holds(unsafe.StringData("a constant")) {
		t.Errorf("%d bytes at %#x do not hold an object at %p, or hold the program's data", length, start, &large[0])
	}
}
