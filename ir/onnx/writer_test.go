package onnx_test

import (
	"slices"
	"strings"

	"google.golang.org/protobuf/encoding/protowire"
)

// These write the fields of small models, by their numbers in onnx.proto.

func message(number protowire.Number, fields ...[]byte) []byte {
	return protowire.AppendBytes(protowire.AppendTag(nil, number, protowire.BytesType), slices.Concat(fields...))
}

func text(number protowire.Number, s string) []byte { return message(number, []byte(s)) }

func integer(number protowire.Number, n int) []byte {
	return protowire.AppendVarint(protowire.AppendTag(nil, number, protowire.VarintType), uint64(n))
}

const float, int64s, float8 = 1, 7, 17

func model(graph ...[]byte) []byte {
	return slices.Concat(integer(1, 10), message(7, graph...), message(8, integer(2, 20)))
}

// port declares a tensor, whose sizes are numbers or names.
func port(field protowire.Number, name string, t int, shape ...any) []byte {
	var sizes []byte
	for _, size := range shape {
		if n, ok := size.(int); ok {
			sizes = append(sizes, message(1, integer(1, n))...)
		} else {
			sizes = append(sizes, message(1, text(2, size.(string)))...)
		}
	}
	return message(field, text(1, name), message(2, message(1, integer(1, t), message(2, sizes))))
}

func input(name string, t int, shape ...any) []byte  { return port(11, name, t, shape...) }
func output(name string, t int, shape ...any) []byte { return port(12, name, t, shape...) }

// node takes its output, its op and its inputs, as in "y Add a b".
func node(words string, attributes ...[]byte) []byte {
	return message(1, nodeFields(words, attributes...))
}

func nodeFields(words string, attributes ...[]byte) []byte {
	list := strings.Fields(words)
	fields := slices.Concat(text(2, list[0]), text(3, "/"+list[0]), text(4, list[1]))
	for _, name := range list[2:] {
		fields = append(fields, text(1, strings.Trim(name, "_"))...)
	}
	return slices.Concat(fields, slices.Concat(attributes...))
}

func attribute(name string, value []byte) []byte { return message(5, text(1, name), value) }

// vector is an initializer with further fields that give its elements.
func vector(name string, t, length int, fields ...[]byte) []byte {
	return message(5, text(8, name), integer(2, t), integer(1, length), slices.Concat(fields...))
}

func sizes(name string, list ...int) []byte {
	var fields []byte
	for _, n := range list {
		fields = append(fields, integer(7, n)...)
	}
	return vector(name, int64s, len(list), fields)
}

func external(location, offset string) []byte {
	return slices.Concat(integer(14, 1), message(13, text(1, "location"), text(2, location)), message(13, text(1, "offset"), text(2, offset)))
}
