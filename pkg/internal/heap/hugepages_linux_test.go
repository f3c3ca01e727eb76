package heap

import "testing"

func TestAdjoiningMappings(t *testing.T) {
	const maps = `1000-2000 r-xp 00000000 fe:00 42    /bin/program
2000-3000 rw-p 00001000 fe:00 42    /bin/program
3000-4000 rw-p 00000000 00:00 0
6000-7000 rw-p 00000000 00:00 0     [anon: Go: heap]
7000-8000 rw-p 00000000 00:00 0
8000-9000 ---p 00000000 00:00 0
9000-a000 rw-p 00000000 00:00 0
`
	for address, want := range map[uintptr][2]uintptr{
		0x2800: {}, 0x3000: {0x3000, 0x4000}, 0x4000: {}, 0x6800: {0x6000, 0x8000}, 0x7fff: {0x6000, 0x8000}, 0x8800: {}, 0x9800: {0x9000, 0xa000},
	} {
		if start, end := adjoining(maps, address); [2]uintptr{start, end} != want {
			t.Errorf("around %x: %x-%x, want %x", address, start, end, want)
		}
	}
}
