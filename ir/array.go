package ir

import (
	"encoding/binary"
	"unsafe"
)

// An Array is the contents of a tensor: row-major, little-endian elements.
type Array struct {
	Type  DType
	Shape []int
	Data  []byte

	// Unsigned says how a file types the integers. No computation looks at it.
	Unsigned bool
}

// cacheLine is the alignment of a new array, so that no vector straddles two lines.
const cacheLine = 64

// NewArray returns an array of zeros.
func NewArray(t DType, shape ...int) *Array {
	a := &Array{Type: t, Shape: shape}
	size := a.Len() * t.Size()
	room := make([]byte, size+cacheLine)
	skip := int(-uintptr(unsafe.Pointer(&room[0])) % cacheLine)
	a.Data = room[skip : skip+size : skip+size]
	return a
}

// Len returns the number of elements.
func (a *Array) Len() int {
	n := 1
	for _, size := range a.Shape {
		n *= size
	}
	return n
}

// Bits returns element i, zero-extended.
func (a *Array) Bits(i int) uint64 {
	switch a.Type.Size() {
	case 1:
		return uint64(a.Data[i])
	case 2:
		return uint64(binary.LittleEndian.Uint16(a.Data[2*i:]))
	case 4:
		return uint64(binary.LittleEndian.Uint32(a.Data[4*i:]))
	}
	return binary.LittleEndian.Uint64(a.Data[8*i:])
}

// SetBits sets element i.
func (a *Array) SetBits(i int, bits uint64) {
	switch a.Type.Size() {
	case 1:
		a.Data[i] = byte(bits)
	case 2:
		binary.LittleEndian.PutUint16(a.Data[2*i:], uint16(bits))
	case 4:
		binary.LittleEndian.PutUint32(a.Data[4*i:], uint32(bits))
	default:
		binary.LittleEndian.PutUint64(a.Data[8*i:], bits)
	}
}

// Float returns element i as a number.
func (a *Array) Float(i int) float64 { return a.Type.Float(a.Bits(i)) }

// SetFloat sets element i to v, rounded to the array's type.
func (a *Array) SetFloat(i int, v float64) { a.SetBits(i, a.Type.FromFloat(v)) }
