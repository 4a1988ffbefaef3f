package indexed

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/lawloom/lawloom/ir"
)

// mostSteps bounds the parts that one [Unrolling] writes. It allows four nested folds of 8.
const mostSteps = 1 << 15

// ErrTooLarge says that a term has too many parts.
var ErrTooLarge = fmt.Errorf("has more than %d parts when written out", mostSteps)

// OutOfRange is the error of reading an element that an array lacks.
type OutOfRange struct {
	Array        string
	Index, Shape []int
}

func (e *OutOfRange) Error() string {
	return fmt.Sprintf("reads %s%s, outside its shape %s", e.Array, Subscript(e.Index), Subscript(e.Shape))
}

// Subscript writes numbers as [1, 2].
func Subscript(index []int) string { return strings.ReplaceAll(fmt.Sprint(index), " ", ", ") }

// An Unrolling writes terms as scalar formulas, at some sizes.
type Unrolling struct {
	// Elements gives the value of each element of each variable, in row-major order.
	Elements map[*ir.Tensor][]*ir.Expr
	Err      error // the first. After it, the formulas mean nothing
	Steps    int

	terms *Terms
	sizes []int
	at    []int // the value of each index
}

// Unroll starts an unrolling at some sizes.
func (t *Terms) Unroll(sizes ...int) *Unrolling {
	return &Unrolling{Elements: map[*ir.Tensor][]*ir.Expr{}, terms: t, sizes: sizes, at: make([]int, len(t.Indices))}
}

// Values returns those of some indices or sizes, here.
func (u *Unrolling) Values(index ...ir.Affine) []int {
	values := make([]int, len(index))
	for i, a := range index {
		values[i] = a.Replace(func(kind ir.TermKind, id int) ir.Affine {
			if kind == ir.TermSymbol {
				return ir.Fixed(u.sizes[id])
			}
			return ir.Fixed(u.at[id])
		}).Const
	}
	return values
}

// Each visits every value of some indices, the last of them fastest.
func (u *Unrolling) Each(indices ir.LoopSet, visit func()) {
	for id := range indices.All {
		for i := range u.Values(u.terms.Indices[id].End)[0] {
			if u.at[id] = i; !u.Spend(1) {
				return
			}
			u.Each(indices&^(1<<id), visit)
		}
		return
	}
	visit()
}

// Spend counts some steps, and reports whether to go on.
func (u *Unrolling) Spend(steps int) bool {
	if u.Steps += steps; u.Steps > mostSteps {
		u.Err = cmp.Or(u.Err, ErrTooLarge)
	}
	return u.Err == nil
}

// Term returns a term here. Of a choice that the indices decide, only the chosen side is read.
func (u *Unrolling) Term(e *ir.Expr) *ir.Expr {
	switch f := u.terms.Folds[e.Tensor]; {
	case !u.Spend(1):
		return ir.Const(e.Type, 0)
	case f != nil:
		return u.fold(f)
	case e.Op == ir.OpRead:
		return u.element(e)
	case e.Op == ir.OpIndex:
		return ir.Const(ir.I64, uint64(u.Values(e.Index...)[0]))
	case e.Op == ir.OpConvert && e.Args[0].Op == ir.OpIndex:
		return ir.Number(e.Type, float64(u.Values(e.Args[0].Index...)[0]))
	case e.Op == ir.OpGuard && slices.Min(u.Values(e.Index...)) >= 0:
		return u.Term(e.Args[0])
	case e.Op == ir.OpGuard:
		return u.Term(e.Args[1])
	}
	args := make([]*ir.Expr, len(e.Args))
	for i, arg := range e.Args {
		if args[i] = u.Term(arg); e.Op == ir.OpSelect && args[0].Op == ir.OpConst {
			return u.Term(e.Args[2-args[0].Bits])
		}
	}
	return decided(e.WithArgs(args...))
}

// decided evaluates "and", "or" and "not" of known truths.
func decided(e *ir.Expr) *ir.Expr {
	if e.Op != ir.OpAnd && e.Op != ir.OpOr && e.Op != ir.OpNot || e.Type != ir.I1 ||
		slices.ContainsFunc(e.Args, func(arg *ir.Expr) bool { return arg.Op != ir.OpConst }) {
		return e
	}
	return ir.Const(ir.I1, uint64(e.Op.Info().Signed(int64(e.Args[0].Bits), int64(e.Args[len(e.Args)-1].Bits)))&1)
}

// Excludes reports whether the indices or the sizes make a condition false here.
func (u *Unrolling) Excludes(condition *ir.Expr) bool {
	c := u.Term(condition)
	return c.Op == ir.OpConst && c.Bits == 0
}

func (u *Unrolling) fold(f *Fold) (all *ir.Expr) {
	u.Each(f.Over, func() {
		if slices.ContainsFunc(f.Where, u.Excludes) {
			return
		}
		if term := u.Term(f.Term); all == nil {
			all = term
		} else {
			all = decided(ir.Apply(f.Op, all, term))
		}
	})
	return cmp.Or(all, Identity(f.Op, f.Term.Type))
}

func (u *Unrolling) element(e *ir.Expr) *ir.Expr {
	index, shape, offset := u.Values(e.Index...), u.Values(e.Tensor.Shape...), 0
	for d, i := range index {
		if i < 0 || i >= shape[d] {
			u.Err = &OutOfRange{e.Tensor.Name, index, shape}
			return ir.Const(e.Type, 0)
		}
		offset = offset*shape[d] + i
	}
	return u.Elements[e.Tensor][offset]
}

// Names returns those of an array's elements, in row-major order.
func (u *Unrolling) Names(array *ir.Tensor) []string {
	indices := [][]int{nil}
	for _, size := range u.Values(array.Shape...) {
		var longer [][]int
		for _, index := range indices {
			for i := 0; i < size && u.Spend(1); i++ {
				longer = append(longer, append(slices.Clip(index), i))
			}
		}
		indices = longer
	}
	names := make([]string, len(indices))
	for i, index := range indices {
		names[i] = array.Name + strings.TrimPrefix(Subscript(index), "[]")
	}
	return names
}
