package polyhedral

import (
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/poly"
)

// A Row is the elements that a scatter can store while its computed indices stand
// still. Inside the loops that those follow, a scatter is a plain store to its row,
// and has lanes and a register tile like any other.
type Row struct {
	Tensor   *ir.Tensor  // stands for the stored tensor, as seen from the computed indices
	Index    []ir.Affine // into that
	Computed []*ir.Expr  // for each dimension, or nil where the index is affine and in range
}

// RowOf returns the row of a scatter, with its computed indices as expand gives them.
func RowOf(st *ir.Statement, expand func(*ir.Expr) *ir.Expr) *Row {
	index, computed := poly.AffineParts(st.Scatter)
	r := &Row{new(*st.Tensor), index, make([]*ir.Expr, len(index))}
	r.Tensor.Name += "@"
	points := poly.Set(st.Domain())
	for dim, a := range index {
		if computed.Has(dim) || !points.Implies(a) || !points.Implies(st.Tensor.Shape[dim].Sub(a).Plus(-1)) {
			r.Index[dim], r.Computed[dim] = ir.Affine{}, expand(st.Scatter.Args[dim])
		}
	}
	return r
}

// Computed returns the computed indices of the statement's [Row] in its present loops, and the loops that they follow.
func (s *Statement) Computed() (index []*ir.Expr, loops ir.LoopSet) {
	if s.Row == nil {
		return nil, 0
	}
	for dim, e := range s.Row.Computed {
		if index = append(index, e.Subst(s.origin)); e != nil {
			loops |= index[dim].Loops()
		}
	}
	return index, loops
}

// Tensor returns the tensor that the statement stores to.
func (s *Statement) Tensor() *ir.Tensor { return s.source.Tensor }

// target returns the tensor and the index of the store, in the statement's present loops. That of a scatter is to its row.
func (s *Statement) target() (*ir.Tensor, []ir.Affine) {
	if s.Row != nil {
		return s.Row.Tensor, ir.SubstAll(s.Row.Index, s.origin)
	}
	return s.source.Tensor, ir.SubstAll(s.source.Index, s.origin)
}
