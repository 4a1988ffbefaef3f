package ram

import (
	"os"
	"slices"
	"sync"
	"unsafe"

	"github.com/edsrzf/mmap-go"
)

// mappings are never undone, because the collector cannot tell when generated code
// has stopped reading one. A file that is opened again gets the one that it had.
var mappings struct {
	sync.Mutex
	all []mapping
}

type mapping struct {
	file     os.FileInfo
	data     []byte
	borrowed bool
}

// Map returns the contents of a regular file, which must not change from then on.
func Map(file *os.File) ([]byte, error) { return mapFile(file, false) }

// Borrow is [Map] for a file that may change later: what outlasts the caller's watch over it goes through [Keep].
func Borrow(file *os.File) ([]byte, error) { return mapFile(file, true) }

func mapFile(file *os.File, borrowed bool) ([]byte, error) {
	info, err := file.Stat()
	if err != nil || info.Size() == 0 {
		return nil, err
	}
	mappings.Lock()
	defer mappings.Unlock()
	for _, m := range mappings.all {
		if os.SameFile(m.file, info) && m.file.Size() == info.Size() && m.borrowed == borrowed {
			return m.data, nil
		}
	}
	data, err := mmap.Map(file, mmap.RDONLY, 0)
	if err == nil {
		mappings.all = append(mappings.all, mapping{info, data, borrowed})
	}
	return data, err
}

// find returns the mapping that holds some bytes, and where.
func find(data []byte) (_ mapping, offset int, ok bool) {
	start := func(b []byte) uintptr { return uintptr(unsafe.Pointer(unsafe.SliceData(b))) }
	mappings.Lock()
	defer mappings.Unlock()
	for _, m := range mappings.all {
		if offset := start(data) - start(m.data); offset < uintptr(len(m.data)) {
			return m, int(offset), true
		}
	}
	return mapping{}, 0, false
}

// Release takes bytes of a mapped file out of this process's memory until they
// are read again. It does nothing to other bytes.
func Release(data []byte) {
	if m, offset, ok := find(data); ok {
		dropPages(m.data[offset&^(os.Getpagesize()-1) : offset+len(data)])
	}
}

// Keep returns the bytes, or a copy if they are borrowed.
func Keep(data []byte) []byte {
	if m, _, _ := find(data); !m.borrowed {
		return data
	}
	defer Release(data)
	return slices.Clone(data)
}
