package ir

import "bytes"

// Splat returns the constant that every element of the tensor is known to be, or nil.
func (t *Tensor) Splat() *Expr {
	if t.Data == nil || len(t.Data.Data) == 0 {
		return nil
	}
	data, width := t.Data.Data, len(t.Data.Data)/t.Data.Len()
	if !bytes.Equal(data[width:], data[:len(data)-width]) {
		return nil
	}
	return Const(t.Type, t.Data.Bits(0))
}
