package inprocess

// GrowStack has the runtime give the calling goroutine a stack of 32 KiB now. A goroutine starts
// with a few, and each doubling deep inside a handler has to move every frame above it.
//
//go:noinline
func GrowStack() {
	var padding [20 << 10]byte
	keep(padding[:])
}

//go:noinline
func keep([]byte) {}
