//go:build unix

package guarded

import (
	"runtime/debug"
	"testing"
	"unsafe"
)

func faults(p unsafe.Pointer) (faulted bool) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() { faulted = recover() != nil }()
	*(*byte)(p) = 1
	return false
}

func TestOneByteOutsideFaults(t *testing.T) {
	const size = 100
	for atEnd, outside := range map[bool]int{false: -1, true: size} {
		start := unsafe.Pointer(&Bytes(t, size, atEnd)[0])
		if faults(start) || faults(unsafe.Add(start, size-1)) || !faults(unsafe.Add(start, outside)) {
			t.Errorf("atEnd=%v: only byte %d should fault", atEnd, outside)
		}
	}
}
