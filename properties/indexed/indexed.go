// Package indexed is laws about arrays, as data.
//
// Their terms are IR expressions. A variable is a tensor, and is read at affine
// indices. ir.Symbol(i) is a size, and each index that a fold or the law binds is an ir.Var of
// its own. A fold is the read of a tensor that stands for it, which [Terms.Folds] looks up. A
// comparison of indices is an ir.Guard that yields a truth value. Floats are F64 and integers I64.
//
// [Terms.Unroll] writes a term out at known sizes. That is its meaning, and how a law is checked.
package indexed

import (
	"fmt"
	"math"
	"strings"

	"github.com/lawloom/lawloom/ir"
)

// Terms holds what the terms of one declaration refer to.
type Terms struct {
	Sizes   []string // the name of each symbol
	Indices []Index  // by the number of the variable
	Folds   map[*ir.Tensor]*Fold
}

// An Index runs from 0 up to an end, which it does not reach. That may use sizes and outer indices.
type Index struct {
	Name string
	End  ir.Affine
}

// A Fold combines a term over the values of some indices at which its conditions hold.
type Fold struct {
	Name  string // as it is written
	Op    ir.Op
	Over  ir.LoopSet
	Where []*ir.Expr // on indices alone
	Term  *ir.Expr
}

// Identity returns the value, in type t, of a fold by op that has no terms.
func Identity(op ir.Op, t ir.DType) *ir.Expr {
	switch {
	case op == ir.OpAdd || op == ir.OpOr:
		return ir.Const(t, 0)
	case op == ir.OpAnd:
		return ir.Const(t, 1)
	case op == ir.OpMul:
		return ir.Number(t, 1)
	case t.IsFloat() && op == ir.OpMax:
		return ir.Number(t, math.Inf(-1))
	case t.IsFloat():
		return ir.Number(t, math.Inf(1))
	case op == ir.OpMax:
		return ir.Const(t, 1<<(t.Bits()-1))
	}
	return ir.Const(t, 1<<(t.Bits()-1)-1)
}

// A Law says that two terms are equal, at all sizes from 1 and all values of its free indices,
// wherever its conditions hold and Left is defined.
type Law struct {
	Terms
	Name        string
	Vars        []*ir.Tensor
	Free        ir.LoopSet
	Left, Right *ir.Expr
	When        []*ir.Expr
	Exact       bool       // whether the sides agree bit for bit, and not only over the reals
	Types       []ir.DType // the types that it holds for
	Span        ir.Span
}

// Walk is [ir.Walk] that also enters folds.
func (t *Terms) Walk(visit func(*ir.Expr), roots ...*ir.Expr) {
	seen := map[ir.Key]bool{}
	var enter func(*ir.Expr)
	enter = func(e *ir.Expr) {
		if seen[e.Key()] {
			return
		}
		seen[e.Key()] = true
		if f := t.Folds[e.Tensor]; f != nil {
			ir.Walk(enter, append([]*ir.Expr{f.Term}, f.Where...)...)
		}
		visit(e)
	}
	ir.Walk(enter, roots...)
}

// Loops returns the indices that a term varies with.
func (t *Terms) Loops(e *ir.Expr) ir.LoopSet {
	var used, bound ir.LoopSet
	t.Walk(func(e *ir.Expr) {
		used |= ir.LoopsOf(e.Index...)
		if f := t.Folds[e.Tensor]; f != nil {
			for id := range f.Over.All {
				used, bound = used|ir.LoopsOf(t.Indices[id].End), bound|1<<id
			}
		}
	}, e)
	return used &^ bound
}

// Format writes a term in the law's own names, without the ranges of its folds.
func (t *Terms) Format(e *ir.Expr) string {
	return e.Format(func(e *ir.Expr) string {
		switch f := t.Folds[e.Tensor]; {
		case f != nil:
			return fmt.Sprintf("%s(%s)", f.Name, t.Format(f.Term))
		case e.Op == ir.OpIndex:
			return t.FormatIndex(e.Index...)
		case e.Op == ir.OpRead && len(e.Index) == 0:
			return e.Tensor.Name
		case e.Op == ir.OpRead:
			return e.Tensor.Name + "[" + t.FormatIndex(e.Index...) + "]"
		}
		return ""
	})
}

// FormatIndex writes indices in the law's own names.
func (t *Terms) FormatIndex(index ...ir.Affine) string {
	var names, texts []string
	for i := len(t.Indices) - 1; i >= 0; i-- { // d10 before d1
		names = append(names, ir.Var(i).String(), t.Indices[i].Name)
	}
	for i := len(t.Sizes) - 1; i >= 0; i-- {
		names = append(names, ir.Symbol(i).String(), t.Sizes[i])
	}
	for _, a := range index {
		texts = append(texts, a.String())
	}
	return strings.NewReplacer(names...).Replace(strings.Join(texts, ", "))
}
