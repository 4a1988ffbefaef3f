package ram

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"sync"
	"unsafe"
	"weak"

	"github.com/edsrzf/mmap-go"
)

// mappings are never undone, because the collector cannot tell when generated code
// has stopped reading one. A file that is opened again gets the one that it had.
var mappings struct {
	sync.Mutex
	all []*mapping
}

type mapping struct {
	file os.FileInfo
	data []byte

	path     string
	borrowed bool

	mu     sync.Mutex
	copies map[[2]int]weak.Pointer[byte] // by offset and length
}

// Map returns the contents of a regular file, which must not change from then on.
func Map(file *os.File) ([]byte, error) { return mapFile(file, false) }

// smallestBorrowed is the size below which a file is not worth a mapping that lasts.
const smallestBorrowed = 4 << 20

// Borrow is [os.ReadFile], but may map the file. Its owner may still change it, so ask
// [Unchanged] before a later use of the bytes, and [Keep] those that are needed for good.
func Borrow(path string) ([]byte, error) {
	if info, err := os.Stat(path); err != nil || !dropsPages || !info.Mode().IsRegular() || info.Size() < smallestBorrowed {
		return os.ReadFile(path)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return mapFile(file, true)
}

func mapFile(file *os.File, borrowed bool) ([]byte, error) {
	path, err := filepath.Abs(file.Name())
	if err != nil {
		return nil, err
	}
	info, err := file.Stat()
	if err != nil || info.Size() == 0 {
		return nil, err
	}
	mappings.Lock()
	defer mappings.Unlock()
	for _, m := range mappings.all {
		if os.SameFile(m.file, info) && m.borrowed == borrowed && (!borrowed || m.path == path) && m.isCurrent(info) {
			return m.data, nil
		}
	}
	data, err := mmap.Map(file, mmap.RDONLY, 0)
	if err == nil {
		mappings.all = append(mappings.all, &mapping{file: info, data: data, path: path, borrowed: borrowed, copies: map[[2]int]weak.Pointer[byte]{}})
	}
	return data, err
}

func (m *mapping) isCurrent(now os.FileInfo) bool {
	return now.Size() == m.file.Size() && (!m.borrowed || now.ModTime().Equal(m.file.ModTime()))
}

// find returns the mapping that holds some bytes, or nil, and where.
func find(data []byte) (_ *mapping, offset int) {
	if len(data) == 0 {
		return nil, 0
	}
	return findAt(start(data))
}

func start(data []byte) uintptr { return uintptr(unsafe.Pointer(unsafe.SliceData(data))) }

func findAt(address uintptr) (_ *mapping, offset int) {
	mappings.Lock()
	defer mappings.Unlock()
	for _, m := range mappings.all {
		if offset := address - start(m.data); offset < uintptr(len(m.data)) {
			return m, int(offset)
		}
	}
	return nil, 0
}

// Unchanged returns an error if the bytes are borrowed from a file that has been written since, or mapped from one that has been cut short.
// To remove the file or to rename another over it does no harm.
func Unchanged(data []byte) error {
	if m, _ := find(data); m != nil {
		if now, err := os.Stat(m.path); err == nil && os.SameFile(m.file, now) && !m.isCurrent(now) && (m.borrowed || now.Size() < m.file.Size()) {
			return m.changed()
		}
	}
	return nil
}

func (m *mapping) changed() error { return fmt.Errorf("%s has changed since it was opened", m.path) }

// Guard makes an error of this goroutine's reading a part of a mapped file that has been cut off, which would end the process. Use it as in
//
//	defer ram.Guard(&err)()
func Guard(err *error) func() {
	before := debug.SetPanicOnFault(true)
	return func() {
		debug.SetPanicOnFault(before)
		switch fault := recover().(type) {
		case nil:
		case interface{ Addr() uintptr }:
			m, _ := findAt(fault.Addr())
			if m == nil {
				panic(fault)
			}
			*err = m.changed()
		default:
			panic(fault)
		}
	}
}

// Release takes bytes of a mapped file out of this process's memory until they
// are read again. It does nothing to other bytes.
func Release(data []byte) {
	if m, offset := find(data); m != nil {
		dropPages(m.data[offset&^(os.Getpagesize()-1) : offset+len(data)])
	}
}

// copiedAtOnce is how many bytes are in memory twice while they are copied.
const copiedAtOnce = 4 << 20

// mappedAround is how much of a file Linux maps when one byte of it is read.
const mappedAround = 64 << 10

// Keep returns the bytes or, if they are borrowed or would hold more of their file in memory, a copy that all who keep them share.
func Keep(data []byte) []byte {
	m, offset := find(data)
	if m == nil || !m.borrowed && len(data) >= mappedAround {
		return data
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if first := m.copies[[2]int{offset, len(data)}].Value(); first != nil && bytes.Equal(unsafe.Slice(first, len(data)), data) {
		return unsafe.Slice(first, len(data)) // one that differs is from before the file was written and opened again
	}
	kept := make([]byte, len(data))
	m.copies[[2]int{offset, len(data)}] = weak.Make(&kept[0])
	rest := kept
	for part := range slices.Chunk(data, copiedAtOnce) {
		rest = rest[copy(rest, part):]
		Release(part)
	}
	return kept
}
