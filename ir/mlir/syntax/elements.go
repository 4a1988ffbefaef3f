package syntax

import (
	"bytes"
	"encoding/hex"
	"errors"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/lawloom/lawloom/internal/diag"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/build"
)

// Elements is a constant tensor. Its text is decoded when it is first needed.
type Elements struct {
	Type *Type

	kind      string // the keyword
	inside    diag.Span
	resources *resources
	inPairs   bool // whether the last dimension is the parts of a complex number

	once    sync.Once
	array   *ir.Array
	failure *diag.Diagnostic
}

func (p *parser) elements() *Elements {
	e := p.untypedElements(nil)
	p.expect(":")
	e.Type = p.typ()
	return e
}

func (p *parser) untypedElements(t *Type) *Elements {
	e := &Elements{Type: t, kind: p.word(), resources: p.resources}
	if !p.at("<") {
		p.expected("'<'")
	}
	e.inside = p.skipGroup()
	return e
}

// As returns complex elements as their parts, in a type that has a last dimension of 2.
func (e *Elements) As(t *Type) *Elements {
	return &Elements{Type: t, kind: e.kind, inside: e.inside, resources: e.resources, inPairs: true}
}

// IsListed reports whether the text has numbers, and not bytes.
func (e *Elements) IsListed() bool {
	s := newScanner(e.inside)
	return e.kind == "dense" && !s.at(`"`)
}

// Array returns all the elements, or one that stands for all, or nil if they
// were elided. The type must be static, of a size that fits in memory, and its
// elements of type t.
func (e *Elements) Array(t ir.DType) (*ir.Array, *diag.Diagnostic) {
	e.once.Do(func() {
		e.failure = build.Catch(func() {
			d := decoder{scanner: newScanner(e.inside), Elements: e, want: ir.Array{Type: t, Shape: e.Type.Shape}}
			if e.array = d.decode(); e.inPairs && e.array != nil && e.array.Len() < d.want.Len() {
				e.array = d.repeated(e.array)
			}
		})
	})
	return e.array, e.failure
}

type decoder struct {
	scanner
	*Elements
	want ir.Array // without data
	bits []uint64
}

// blobHeader is the number of hex digits in which a resource states its alignment.
const blobHeader = 8

func (d *decoder) decode() *ir.Array {
	switch {
	case d.kind == "opaque":
		return nil
	case d.kind == "sparse":
		d.failAt(d.inside, "sparse constants are not supported")
	case d.kind == "dense_resource":
		blob, ok := d.resources.find(d.wordOrString(), d.inside.Start)
		if !ok {
			return nil
		}
		d.scanner = newScanner(blob)
		return d.hex(blobHeader)
	case d.want.Len() == 0:
		return ir.NewArray(d.want.Type, d.want.Shape...)
	case d.at(`"`):
		return d.hex(0)
	}
	shape := d.splatShape()
	if d.at("[") {
		shape = d.want.Shape
	}
	if d.nested(shape); !d.done() {
		d.expected("'>'")
	}
	array := ir.NewArray(d.want.Type, slices.Clone(shape)...)
	for i, bits := range d.bits {
		array.SetBits(i, bits)
	}
	return array
}

// mostRepeated bounds what a few bytes of text can make us allocate.
const mostRepeated = 1 << 26

// repeated returns the elements of a complex splat. One number can stand for all only if both parts are that.
func (d *decoder) repeated(pair *ir.Array) *ir.Array {
	if pair.Bits(0) == pair.Bits(1) {
		return &ir.Array{Type: pair.Type, Data: pair.Data[:pair.Type.Size()]}
	}
	if d.want.Len() > mostRepeated {
		d.failAt(d.inside, "a complex splat has more than the limit of %d parts", mostRepeated)
	}
	return &ir.Array{Type: pair.Type, Shape: d.want.Shape, Data: bytes.Repeat(pair.Data, d.want.Len()/2)}
}

// splatShape returns the shape of one element.
func (d *decoder) splatShape() []int {
	if d.inPairs {
		return []int{2}
	}
	return nil
}

// nested reads lists of lists of numbers, of exactly this shape.
func (d *decoder) nested(shape []int) {
	start := d.pos
	if len(shape) > 0 {
		n, opening, closing := 0, "[", "]"
		if d.inPairs && len(shape) == 1 {
			opening, closing = "(", ")"
		}
		d.list(opening, closing, func() {
			d.nested(shape[1:])
			n++
		})
		if n != shape[0] {
			d.failAt(d.since(start), "this list has %d elements, but %s needs %d", n, d.Type, shape[0])
		}
		return
	}
	var n Number
	if isLetter(d.peek()) {
		n.Text = d.word()
	} else {
		n.Text = d.number()
	}
	bits, ok := n.Bits(d.want.Type)
	if !ok {
		d.failAt(d.since(start), "%s is not a value of type %s", n.Text, d.Type.Elem)
	}
	d.bits = append(d.bits, bits)
}

// hex reads a string of little-endian bytes, after a header of some digits.
func (d *decoder) hex(header int) *ir.Array {
	start := d.pos
	digits, ok := strings.CutPrefix(d.rawString(), "0x")
	digits = digits[min(header, len(digits)):]
	t, n, size := d.want.Type, d.want.Len(), len(digits)/2
	packed := t == ir.I1 && size != n && size == (n+7)/8
	shape := d.want.Shape
	switch {
	case size == n*t.Size() || packed:
	case size == (1+len(d.splatShape()))*t.Size() && header == 0: // a blob is never a splat
		shape = d.splatShape()
	default:
		d.failAt(d.since(start), "this string has %d bytes, but %s needs %d", size, d.Type, n*t.Size())
	}
	array := ir.NewArray(t, shape...)
	if _, err := hex.Decode(array.Data, []byte(digits)); !ok || err != nil {
		d.failAt(d.since(start), "expected a string of hexadecimal bytes")
	}
	for i := len(array.Data) - 1; i >= 0 && t == ir.I1; i-- { // backwards, to unpack in place
		if packed {
			array.Data[i] = array.Data[i/8] >> (i % 8) & 1
		}
		array.Data[i] = min(array.Data[i], 1)
	}
	return array
}

// Bits returns n as a value of type t, if it is one. As in MLIR, a decimal is
// rounded to f64 first, and a hexadecimal number gives the bits of a float.
func (n Number) Bits(t ir.DType) (uint64, bool) {
	digits, negative := strings.CutPrefix(n.Text, "-")
	digits, isHex := strings.CutPrefix(digits, "0x")
	base := 10
	switch {
	case digits == "true":
		return 1, t == ir.I1
	case digits == "false":
		return 0, t == ir.I1
	case isHex:
		base = 16
	case t.IsFloat():
		v, err := strconv.ParseFloat(n.Text, 64)
		return t.FromFloat(v), isDigit(digits[0]) && (err == nil || errors.Is(err, strconv.ErrRange))
	}
	v, err := strconv.ParseUint(digits, base, t.Bits())
	if negative {
		return t.FromInt(-int64(v)), err == nil && !t.IsFloat() && v <= 1<<(t.Bits()-1)
	}
	return v, err == nil
}
