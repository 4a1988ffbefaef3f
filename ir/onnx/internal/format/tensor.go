package format

import (
	"encoding/binary"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/build"
)

// A Tensor is a constant.
type Tensor struct {
	Name  string
	Type  Type
	Array *ir.Array // nil if no [ir.DType] holds its elements
	// Elided is set if the file leaves the elements out. The array then has only a type and a shape.
	Elided bool
}

// elidedKey marks external data that are nowhere.
const elidedKey = "lawloom.elided"

// listFields gives the encoding of each field in which a tensor may list its elements.
var listFields = map[protowire.Number]protowire.Type{4: fixed32, 5: varint, 7: varint, 10: fixed64, 11: varint}

// tensor decodes one. Only an initializer may be elided.
func (d *decoder) tensor(message field, isInitializer bool) *Tensor {
	t, place, external := &Tensor{}, map[string]string{}, false
	var shape []int
	var data []byte
	var lists []field
	for f := range d.fields(message) {
		if _, ok := listFields[f.number]; ok {
			lists = append(lists, f)
		}
		switch f.number {
		case 1:
			shape = d.appendIntegers(shape, f)
		case 2:
			t.Type = Type(d.integer(f))
		case 8:
			t.Name = d.text(f)
		case 9:
			d.expect(f, lengthDelimited)
			data = f.data
		case 13:
			d.entry(f, place)
		case 14:
			external = d.integer(f) == 1
		}
	}
	if d.err != nil || t.Type.DType() == 0 {
		return t
	}
	count, ok := elementCount(t.Type, shape)
	size := (count*t.Type.Bits() + 7) / 8
	if t.Type == Bool {
		size = count
	}
	switch {
	case !ok:
		d.fail("the shape %v of the tensor %q is negative or too large", shape, t.Name)
	case external && isInitializer && place[elidedKey] == "1":
		t.Array, t.Elided = &ir.Array{Type: t.Type.DType(), Shape: shape}, true
		return t
	case external:
		data = d.external(t.Name, place, size, t.Type.Bits() < 8)
	case len(data) == 0:
		data = d.listed(lists, t.Type.DType().Size())
	}
	if len(data) != size {
		d.fail("the tensor %q has %d bytes, and %d elements of %s need %d", t.Name, len(data), count, t.Type, size)
	} else if d.err == nil {
		t.Array = &ir.Array{Type: t.Type.DType(), Shape: shape, Data: unpacked(t.Type, data, count), Unsigned: t.Type.IsUnsigned() && t.Type != Bool}
	}
	return t
}

func elementCount(t Type, shape []int) (count int, ok bool) {
	count, room := 1, build.MaxTensorBytes/t.DType().Size()
	for _, size := range shape {
		if size < 0 || size > room {
			return 0, false
		}
		count, room = count*size, room/max(size, 1)
	}
	return count, len(shape) <= build.MaxRank
}

func (d *decoder) entry(message field, into map[string]string) {
	var key, value string
	for f := range d.fields(message) {
		switch f.number {
		case 1:
			key = d.text(f)
		case 2:
			value = d.text(f)
		}
	}
	into[key] = value
}

// listed returns the low bytes of each number in the lists.
func (d *decoder) listed(lists []field, width int) (data []byte) {
	for _, f := range lists {
		for bits := range d.numbers(f, listFields[f.number]) {
			data = binary.LittleEndian.AppendUint64(data, bits)[:len(data)+width]
		}
	}
	return data
}

// unpacked returns stored elements as an array holds them.
func unpacked(t Type, data []byte, count int) []byte {
	if t.Bits() >= 8 {
		return data
	}
	elements := make([]byte, count)
	for i := range elements {
		switch t {
		case Bool:
			elements[i] = min(data[i], 1)
		case Uint4:
			elements[i] = data[i/2] >> (i % 2 * 4) & 15
		default:
			elements[i] = byte(int8(data[i/2]>>(i%2*4)<<4) >> 4)
		}
	}
	return elements
}
