package format

import (
	"fmt"
	"iter"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/lawloom/lawloom/internal/diag"
)

// The ways in which a field is stored.
const (
	varint          = protowire.VarintType
	fixed32         = protowire.Fixed32Type
	fixed64         = protowire.Fixed64Type
	lengthDelimited = protowire.BytesType
)

// deepestMessage is protobuf's own limit on nesting.
const deepestMessage = 100

// A decoder keeps the first error, after which every message seems empty.
type decoder struct {
	name  string
	files files
	depth int
	err   error
}

// A field is one of a message.
type field struct {
	number protowire.Number
	wire   protowire.Type
	data   []byte // without the tag and any length
	offset int    // of the data, in the file
}

func (d *decoder) fail(format string, args ...any) {
	if d.err == nil {
		d.err = diag.Errorf(diag.Span{}, "%s: %w", d.name, fmt.Errorf(format, args...))
	}
}

func (d *decoder) damaged(offset int, why string) {
	if d.err == nil {
		d.err = diag.Errorf(diag.Span{}, "%s is truncated, damaged or no ONNX model: at byte %d, %s", d.name, offset, why)
	}
}

func (d *decoder) expect(f field, wire protowire.Type) bool {
	if f.wire != wire {
		d.damaged(f.offset, fmt.Sprintf("field %d has the wrong type", f.number))
	}
	return d.err == nil
}

// fields yields those of a message.
func (d *decoder) fields(message field) iter.Seq[field] {
	return func(yield func(field) bool) {
		d.depth++
		defer func() { d.depth-- }()
		if d.depth > deepestMessage {
			d.damaged(message.offset, "messages nest too deeply")
		}
		for at := 0; d.expect(message, lengthDelimited) && at < len(message.data); {
			number, wire, size := protowire.ConsumeField(message.data[at:])
			if size < 0 {
				d.damaged(message.offset+at, "a field is malformed or runs past the end")
				return
			}
			_, _, header := protowire.ConsumeTag(message.data[at:])
			if wire == lengthDelimited {
				_, length := protowire.ConsumeVarint(message.data[at+header:])
				header += length
			}
			if !yield(field{number, wire, message.data[at+header : at+size : at+size], message.offset + at + header}) {
				return
			}
			at += size
		}
	}
}

// numbers yields the bits of a repeated field, whether it is packed or not.
func (d *decoder) numbers(f field, wire protowire.Type) iter.Seq[uint64] {
	return func(yield func(uint64) bool) {
		if f.wire != lengthDelimited && !d.expect(f, wire) {
			return
		}
		for rest := f.data; len(rest) > 0; {
			bits, size := consume(rest, wire)
			if size < 0 {
				d.damaged(f.offset, "a list of numbers is cut short")
				return
			}
			if rest = rest[size:]; !yield(bits) {
				return
			}
		}
	}
}

func consume(data []byte, wire protowire.Type) (bits uint64, size int) {
	switch wire {
	case fixed32:
		word, size := protowire.ConsumeFixed32(data)
		return uint64(word), size
	case fixed64:
		return protowire.ConsumeFixed64(data)
	default:
		return protowire.ConsumeVarint(data)
	}
}

func (d *decoder) appendIntegers(list []int, f field) []int {
	for bits := range d.numbers(f, varint) {
		list = append(list, int(bits))
	}
	return list
}

func (d *decoder) integer(f field) int {
	d.expect(f, varint)
	bits, _ := protowire.ConsumeVarint(f.data)
	return int(bits)
}

func (d *decoder) text(f field) string {
	d.expect(f, lengthDelimited)
	return string(f.data)
}
