package native

import "unsafe"

// Call runs code with five arguments in the registers of the System V
// convention, and returns its RAX. The stack is given by its top, a multiple of
// 64. The code may change every register but the stack pointer.
//
//go:noescape
func Call(code, stack unsafe.Pointer, table *unsafe.Pointer, private unsafe.Pointer, vars *int, first, count int) int

// Pause tells the CPU that this thread is waiting for another.
func Pause()
