// Package tinyonnx writes a small ONNX model that has what published ones have: named sizes, named nodes and external data.
//
//	input  features: float[batch, 3], bias: float[batch, 2]
//	output scores = features × [[1, 2], [3, 4], [5, 6]] + bias, odds = softmax(scores)
package tinyonnx

import (
	"encoding/binary"
	"errors"
	"os"
	"path/filepath"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"
)

var weights, _ = binary.Append(nil, binary.LittleEndian, []float32{1, 2, 3, 4, 5, 6})

// Write makes model.onnx and data/weights.bin in a folder.
func Write(folder string) error {
	const external = 1
	return errors.Join(
		os.MkdirAll(filepath.Join(folder, "data"), 0o777),
		os.WriteFile(filepath.Join(folder, "data", "weights.bin"), weights, 0o666),
		os.WriteFile(filepath.Join(folder, "model.onnx"), model(message(13, text(1, "location"), text(2, "data/weights.bin")), number(14, external)), 0o666))
}

// Inline returns the model with its weights within it, after a description of some length.
func Inline(description int) []byte {
	return append(message(6, make([]byte, description)), model(message(9, weights))...)
}

// model takes the fields that hold the weights. The numbers of the fields are those of onnx.proto.
func model(data ...[]byte) []byte {
	const float = 1
	batch := text(2, "batch")
	value := func(field protowire.Number, name string, width uint64) []byte {
		shape := message(2, message(1, batch), message(1, number(1, width)))
		return message(field, text(1, name), message(2, message(1, number(1, float), shape)))
	}
	graph := message(7,
		message(1, text(1, "features"), text(1, "w"), text(2, "product"), text(3, "/dense/MatMul"), text(4, "MatMul")),
		message(1, text(1, "product"), text(1, "bias"), text(2, "scores"), text(3, "/dense/Add"), text(4, "Add")),
		message(1, text(1, "scores"), text(2, "odds"), text(3, "/head/Softmax"), text(4, "Softmax")),
		message(5, number(1, 3), number(1, 2), number(2, float), text(8, "w"), slices.Concat(data...)),
		value(11, "features", 3), value(11, "bias", 2), value(12, "scores", 2), value(12, "odds", 2))
	return slices.Concat(number(1, 8), graph, message(8, number(2, 17)))
}

func number(field protowire.Number, n uint64) []byte {
	return protowire.AppendVarint(protowire.AppendTag(nil, field, protowire.VarintType), n)
}

func message(field protowire.Number, parts ...[]byte) []byte {
	return protowire.AppendBytes(protowire.AppendTag(nil, field, protowire.BytesType), slices.Concat(parts...))
}

func text(field protowire.Number, s string) []byte { return message(field, []byte(s)) }
