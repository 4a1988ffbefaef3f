package main

// #include "native.h"
import "C"

import (
	"fmt"
	"runtime"
	"runtime/cgo"
	"strings"
	"unsafe"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/arrays"
)

// borrow returns arrays that share their elements with the caller's, and nothing else.
func borrow(list *C.lawloom_arrays) ([]*ir.Array, error) {
	data := unsafe.Slice(list.data, list.count)
	layouts := unsafe.Slice(list.layouts, list.count)
	borrowed := make([]*ir.Array, list.count)
	for i := range borrowed {
		layout := &layouts[i]
		t, err := elementType(C.GoString(&layout.element[0]))
		if err != nil {
			return nil, err
		}
		shape := make([]int, layout.rank)
		for d := range shape {
			shape[d] = int(layout.shape[d])
		}
		size, err := arrays.ByteSize(t, shape)
		if err != nil {
			return nil, err
		}
		borrowed[i] = &ir.Array{Type: t, Shape: shape, Data: unsafe.Slice((*byte)(data[i]), size)}
	}
	return borrowed, nil
}

func elementType(name string) (ir.DType, error) {
	for t := ir.I1; t <= ir.F64; t++ {
		if t.String() == strings.TrimPrefix(name, "u") {
			return t, nil
		}
	}
	return 0, fmt.Errorf("%s is no element type", name)
}

// A loan is an array of Go's that Python may use until it releases the handle.
type loan struct {
	Handle  cgo.Handle `json:"handle"`
	Element string     `json:"element"`
	Shape   []int      `json:"shape"`
	Address uintptr    `json:"address"`

	pinner runtime.Pinner
}

func lend(a *ir.Array) *loan {
	data := unsafe.SliceData(a.Data)
	l := &loan{Element: a.Type.String(), Shape: append([]int{}, a.Shape...), Address: uintptr(unsafe.Pointer(data))}
	if a.Unsigned {
		l.Element = "u" + l.Element
	}
	l.pinner.Pin(data)
	l.Handle = cgo.NewHandle(l)
	return l
}

func (l *loan) release() { l.pinner.Unpin() }
