// Package ram says how much memory this process may use, and helps to use little: it maps files and returns garbage.
//
// Go ends a program whose allocation fails, and a container's limit ends it
// without a word. So what plainly cannot fit is refused before it is allocated.
package ram

import (
	"fmt"
	"sync"

	"github.com/KimMachineGun/automemlimit/memlimit"
	"github.com/dustin/go-humanize"
)

// A limit is a number of bytes, or 0 if it is unknown, and whose it is.
type limit struct {
	bytes uint64
	owner string
}

var ours = sync.OnceValue(func() limit { return lesser(memlimit.FromSystem, memlimit.FromCgroup) })

// lesser ignores errors, which say that there is no such limit.
func lesser(machine, container memlimit.Provider) limit {
	total, _ := machine()
	if share, err := container(); err == nil && (total == 0 || share < total) {
		return limit{share, "container"}
	}
	return limit{total, "machine"}
}

// Check returns an error if some things, named in the plural, need more bytes than there are.
func Check(things string, need uint64) error { return ours().check(things, need) }

func (l limit) check(things string, need uint64) error {
	if l.bytes > 0 && need > l.bytes {
		return fmt.Errorf("%s need %s, and this %s has %s", things, humanize.IBytes(need), l.owner, humanize.IBytes(l.bytes))
	}
	return nil
}
