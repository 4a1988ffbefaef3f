package native

import "golang.org/x/sys/unix"

const hugePageBytes = 2 << 20

// preferHugePages spares the TLB. It is only advice, so a refusal is no error.
func preferHugePages(m Memory) {
	if len(m) >= hugePageBytes {
		_ = unix.Madvise(m, unix.MADV_HUGEPAGE)
	}
}
