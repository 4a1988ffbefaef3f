//go:build unix

package ram

import "golang.org/x/sys/unix"

const dropsPages = true

// dropPages is only advice, so a refusal is no error.
func dropPages(pages []byte) { _ = unix.Madvise(pages, unix.MADV_DONTNEED) }
