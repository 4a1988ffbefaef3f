//go:build unix

package native

import "golang.org/x/sys/unix"

func mapPages(bytes int) (Memory, error) {
	m, err := unix.Mmap(-1, 0, bytes, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON)
	if err == nil {
		preferHugePages(m)
	}
	return m, err
}

func makeExecutable(m Memory) error { return unix.Mprotect(m, unix.PROT_READ|unix.PROT_EXEC) }

func unmapPages(m Memory) error { return unix.Munmap(m) }
