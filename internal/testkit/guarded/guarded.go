// Package guarded gives tests memory with an inaccessible page on each side,
// so that generated code which strays from a buffer crashes at once.
package guarded

import "testing"

// Bytes returns size zeroed bytes, valid until the test ends. They touch the
// guard page after them if atEnd is set, and the one before them otherwise.
// Where pages cannot be protected, they are plain memory.
func Bytes(t testing.TB, size int, atEnd bool) []byte {
	t.Helper()
	room := pages(t, size)
	if atEnd {
		return room[len(room)-size:]
	}
	return room[:size:size]
}
