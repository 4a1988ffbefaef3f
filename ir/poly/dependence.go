package poly

import (
	"slices"

	"github.com/lawloom/lawloom/ir"
)

// An Access is a statement's write, or one of its reads.
type Access struct {
	Tensor *ir.Tensor
	Index  []ir.Affine // nil for a gather or a scatter, which may touch anything
	Gather *ir.Expr    // of such an access
	Where  Set         // the conditions of the guards that select it
	Write  bool
}

// Accesses returns a statement's write, and then its reads.
func Accesses(s *ir.Statement) []Access {
	accesses := []Access{{Tensor: s.Tensor, Index: s.Index, Gather: s.Scatter, Write: true}}
	var visit func(*ir.Expr, Set, map[ir.Key]bool)
	visit = func(e *ir.Expr, where Set, seen map[ir.Key]bool) {
		if seen[e.Key()] {
			return
		}
		if seen[e.Key()] = true; e.Tensor != nil {
			a := Access{Tensor: e.Tensor, Index: e.Index, Where: where}
			if len(e.Args) > 0 {
				a.Gather = e
			}
			accesses = append(accesses, a)
		}
		for i, arg := range e.Args {
			if e.Op == ir.OpGuard && i == 0 {
				visit(arg, where.And(e.Index...), map[ir.Key]bool{})
			} else {
				visit(arg, where, seen)
			}
		}
	}
	seen := map[ir.Key]bool{}
	for _, e := range s.Exprs() {
		visit(e, nil, seen)
	}
	return accesses
}

// AffineParts returns the indices of a gather that are affine, and the dimensions of the others, which it leaves 0.
func AffineParts(gather *ir.Expr) (index []ir.Affine, computed ir.LoopSet) {
	index = make([]ir.Affine, len(gather.Args))
	for dim, e := range gather.Args {
		switch {
		case e.Op == ir.OpIndex:
			index[dim] = e.Index[0]
		case e.Op == ir.OpConst && e.Bits < Unbounded:
			index[dim] = ir.Fixed(int(e.Bits))
		default:
			computed |= 1 << dim
		}
	}
	return index, computed
}

// A Dependence is pairs of points that touch the same element, one of them to
// write it, and so have to keep their order.
type Dependence struct {
	From, To int // the earlier statement and the later one
	Tensor   *ir.Tensor
	// Carrier is the outermost loop in which the two points differ, or -1 if they agree in all that they share.
	Carrier int
	// Pairs has the earlier point's variables, and from number Later on the other's.
	Pairs Set
	// Conflict is those of the conditions that do not come from the two domains.
	Conflict Set
	// Updates says that both accesses are to the element that their statement stores.
	Updates            bool
	FromWrite, ToWrite bool
	ToIndex            []ir.Affine // of the later access, in its own statement's variables
	// Like is the same for the dependences of one [Analysis] that have the same Pairs.
	Like int
}

// Later is where the variables of a dependence's later point begin.
const Later = ir.MaxLoops

// AtLater returns an expression in a statement's variables as one in those of a dependence's later point.
func AtLater(a ir.Affine) ir.Affine {
	return a.Replace(func(kind ir.TermKind, id int) ir.Affine {
		if kind == ir.TermSymbol {
			return ir.Symbol(id)
		}
		return ir.Var(Later + id)
	})
}

// Step returns by how much a loop advances from the earlier point of a pair to the later.
func Step(loop int) ir.Affine { return ir.Var(Later + loop).Sub(ir.Var(loop)) }

// Distance returns the least and greatest advance of a shared loop.
func (d *Dependence) Distance(loop int) (lo, hi int) { return new(Meter).Distance(d, loop) }

// Distance is [Dependence.Distance].
func (m *Meter) Distance(d *Dependence, loop int) (lo, hi int) {
	if loop < d.Carrier {
		return 0, 0
	}
	return m.Range(d.Pairs, Step(loop))
}

// Both returns the pairs of a point of each of two sets.
func Both(earlier, later Set) Set {
	both := slices.Clone(earlier)
	for _, c := range later {
		both = append(both, AtLater(c))
	}
	return both
}

// Shared returns how many loops are around the statements at both of two places.
func Shared(a, b []int) int {
	n := 0
	for n < min(len(a), len(b))-1 && a[n] == b[n] {
		n++
	}
	return n
}

// Dependences returns every dependence among the statements of a nest. It is
// exact, but for gathers, scatters and the reads that a guard's failure selects.
func Dependences(statements []ir.Statement) (all []Dependence) {
	a := Analyze(statements)
	for i := range statements {
		for j := range statements {
			all = slices.AppendSeq(all, a.Between(i, j))
		}
	}
	return all
}

func (a Access) updates(s *ir.Statement) bool {
	if a.Gather != nil || s.Scatter != nil {
		return a.Gather != nil && s.Scatter != nil && a.Gather.Key() == s.Scatter.Key()
	}
	return a.Tensor == s.Tensor && ir.SameIndex(a.Index, s.Index)
}
