package arrayfile

import (
	"bytes"
	"fmt"

	"github.com/nlpodyssey/safetensors"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/arrays"
)

// safetensorTypes gives the spellings of each type. The second, if there is one, is unsigned.
var safetensorTypes = map[ir.DType][]safetensors.DType{
	ir.I1: {safetensors.BOOL}, ir.I8: {safetensors.I8, safetensors.U8}, ir.I16: {safetensors.I16, safetensors.U16},
	ir.I32: {safetensors.I32, safetensors.U32}, ir.I64: {safetensors.I64, safetensors.U64},
	ir.F16: {safetensors.F16}, ir.BF16: {safetensors.BF16}, ir.F32: {safetensors.F32}, ir.F64: {safetensors.F64},
}

func decodeSafetensors(data []byte) (Set, error) {
	file, err := safetensors.Deserialize(data)
	if err != nil {
		return nil, fmt.Errorf("not a .safetensors file: %w", err)
	}
	types := map[safetensors.DType]ir.DType{}
	for t, spellings := range safetensorTypes {
		for _, spelling := range spellings {
			types[spelling] = t
		}
	}
	set := Set{}
	for _, named := range file.Tensors() {
		stored := named.TensorView
		t, shape := types[stored.DType()], convert[int](stored.Shape())
		if _, err := arrays.ByteSize(t, shape); err != nil {
			return nil, fmt.Errorf("array %q: %w", named.Name, err)
		}
		a := ir.NewArray(t, shape...)
		a.Unsigned = stored.DType() != safetensorTypes[t][0]
		copy(a.Data, stored.Data())
		makeBoolean(a)
		set[named.Name] = a
	}
	return set, nil
}

func encodeSafetensors(w *bytes.Buffer, set Set, _ []string) error {
	views := map[string]view{}
	for name, a := range set {
		views[name] = view{a}
	}
	return safetensors.SerializeToWriter(views, nil, w)
}

// A view is an array to write. The library's own refuses rank 0.
type view struct{ array *ir.Array }

func (v view) DType() safetensors.DType {
	spellings := safetensorTypes[v.array.Type]
	if v.array.Unsigned {
		return spellings[len(spellings)-1]
	}
	return spellings[0]
}

func (v view) Shape() []uint64 { return convert[uint64](v.array.Shape) }
func (v view) Data() []byte    { return v.array.Data }
func (v view) DataLen() uint64 { return uint64(len(v.array.Data)) }

func convert[To, From int | uint64](sizes []From) []To {
	out := make([]To, len(sizes))
	for i, size := range sizes {
		out[i] = To(size)
	}
	return out
}
