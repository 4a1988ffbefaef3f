//go:build !unix

package guarded

import "testing"

func pages(_ testing.TB, size int) []byte { return make([]byte, size) }
