//go:build !amd64

package native

import "unsafe"

// Call is never reached here, where no code is loaded.
func Call(_, _ unsafe.Pointer, _ *unsafe.Pointer, _ unsafe.Pointer, _ *int, _, _ int) int {
	panic("native: this is not an x86-64 machine")
}

// Pause does nothing here.
func Pause() {}
