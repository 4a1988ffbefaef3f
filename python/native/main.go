// Command native is the shared library behind the Python package, built with -buildmode=c-shared.
//
// It is the only code of the module that needs cgo. Arrays cross as pointers, in
// the structs of native.h, and everything else as JSON. What Python keeps of Go's
// is a [cgo.Handle], which it gives back to lawloom_release. The interface is
// private to python/lawloom/_native.py, and changes with it.
package main

// #include "native.h"
import "C"

import (
	"encoding/json"
	"fmt"
	"runtime/cgo"
	"runtime/debug"
	"strings"
	"unsafe"

	"github.com/lawloom/lawloom/internal/diag"
)

func main() {}

// guarded turns a panic into an error, since it would end the host's process.
func guarded[T any](f func() (T, error)) (value T, err error) {
	defer func() {
		if fault := recover(); fault != nil {
			err = fmt.Errorf("internal error: %v\n%s", fault, debug.Stack())
		}
	}()
	return f()
}

// reply returns {"value": ...} or {"error": "..."}, for lawloom_free.
func reply(value any, err error) *C.char {
	fields := map[string]any{"value": value}
	if err != nil {
		fields = map[string]any{"error": strings.TrimSpace(diag.Render(err))}
	}
	text, _ := json.Marshal(fields) // which has only numbers and strings
	return C.CString(string(text))
}

//export lawloom_free
func lawloom_free(text *C.char) { C.free(unsafe.Pointer(text)) }

//export lawloom_release
func lawloom_release(h C.uintptr_t) {
	cgo.Handle(h).Value().(interface{ release() }).release()
	cgo.Handle(h).Delete()
}
