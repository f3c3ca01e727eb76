package inprocess

// GrowStack has the runtime give the calling goroutine a stack of 32 KiB now. A goroutine starts
// with a few, and each doubling deep inside a handler has to move every frame above it.
//
//go:noinline
func GrowStack() {
	var room [20 << 10]byte
	keep(room[:])
}

//go:noinline
func keep([]byte) {}
