// Package native maps memory for generated code, and calls it.
//
// The code runs on a stack of its own, so the Go runtime never has to unwind or
// move it. It cannot be preempted: a collection waits for it, so it must return
// often. What it leaves on its stack is still there for the next call. Signals are
// handled on their own stack, and a profile shows the time as external code.
package native

import (
	"fmt"
	"unsafe"
)

// Memory is zeroed pages outside the Go heap. The empty Memory needs no freeing.
type Memory []byte

// Allocate returns writable memory.
func Allocate(bytes int) (Memory, error) {
	if bytes == 0 {
		return nil, nil
	}
	m, err := mapPages(bytes)
	if err != nil {
		return nil, fmt.Errorf("cannot allocate %d bytes: %w", bytes, err)
	}
	return m, nil
}

// Load returns a copy of the code that can be run, and no longer written.
func Load(code []byte) (Memory, error) {
	m, err := Allocate(len(code))
	if len(m) == 0 {
		return nil, err
	}
	copy(m, code)
	if err := makeExecutable(m); err != nil {
		m.Free()
		return nil, fmt.Errorf("cannot make memory executable: %w", err)
	}
	return m, nil
}

// Free returns the memory to the system.
func (m Memory) Free() {
	if len(m) == 0 {
		return
	}
	if err := unmapPages(m); err != nil {
		panic("native: freeing memory that is not mapped: " + err.Error())
	}
}

// At returns the address of a byte, or of the end.
func (m Memory) At(offset int) unsafe.Pointer {
	return unsafe.Add(unsafe.Pointer(unsafe.SliceData(m)), offset)
}

// StackOverhead is the bytes that a stack needs beyond the code's own frame: a
// few for [Call], and the rest for the Go runtime to report a crash in.
const StackOverhead = 32 << 10
