package native

import (
	"unsafe"

	"golang.org/x/sys/windows"
)

func mapPages(bytes int) (Memory, error) {
	address, err := windows.VirtualAlloc(0, uintptr(bytes), windows.MEM_COMMIT|windows.MEM_RESERVE, windows.PAGE_READWRITE)
	if err != nil {
		return nil, err
	}
	return unsafe.Slice((*byte)(unsafe.Add(nil, address)), bytes), nil
}

func makeExecutable(m Memory) error {
	var before uint32
	return windows.VirtualProtect(uintptr(m.At(0)), uintptr(len(m)), windows.PAGE_EXECUTE_READ, &before)
}

func unmapPages(m Memory) error { return windows.VirtualFree(uintptr(m.At(0)), 0, windows.MEM_RELEASE) }
