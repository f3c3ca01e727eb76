package heap

import "runtime/debug"

// Settle gives back the memory that only the process's start needed. Call it once, when the start is over.
func Settle() { debug.FreeOSMemory() }
