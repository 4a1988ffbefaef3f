//go:build unix

package guarded

import (
	"os"
	"testing"

	"golang.org/x/sys/unix"
)

// pages maps whole pages for size bytes, between two that cannot be touched.
func pages(t testing.TB, size int) []byte {
	t.Helper()
	page := os.Getpagesize()
	end := page + max((size+page-1)/page, 1)*page
	all, err := unix.Mmap(-1, 0, end+page, unix.PROT_NONE, unix.MAP_PRIVATE|unix.MAP_ANON)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := unix.Munmap(all); err != nil {
			t.Error(err)
		}
	})
	if err := unix.Mprotect(all[page:end], unix.PROT_READ|unix.PROT_WRITE); err != nil {
		t.Fatal(err)
	}
	return all[page:end:end]
}
