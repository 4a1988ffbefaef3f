package poly

import (
	"slices"

	"github.com/lawloom/lawloom/ir"
)

// An Access is a statement's write, or one of its reads.
type Access struct {
	Tensor *ir.Tensor
	Index  []ir.Affine // nil for a gather, which may read anywhere
	Where  Set         // the conditions of the guards that select it
	Write  bool
}

// Accesses returns a statement's write, and then its reads.
func Accesses(s *ir.Statement) []Access {
	accesses := []Access{{Tensor: s.Tensor, Index: s.Index, Write: true}}
	var visit func(*ir.Expr, Set, map[ir.Key]bool)
	visit = func(e *ir.Expr, where Set, seen map[ir.Key]bool) {
		if seen[e.Key()] {
			return
		}
		if seen[e.Key()] = true; e.Tensor != nil {
			accesses = append(accesses, Access{Tensor: e.Tensor, Index: e.Index, Where: where})
		}
		for i, arg := range e.Args {
			if e.Op == ir.OpGuard && i == 0 {
				visit(arg, where.And(e.Index...), map[ir.Key]bool{})
			} else {
				visit(arg, where, seen)
			}
		}
	}
	visit(s.Value, nil, map[ir.Key]bool{})
	return accesses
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
func (d *Dependence) Distance(loop int) (lo, hi int) { return d.Pairs.Range(Step(loop)) }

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
// exact, but for gathers and for the reads that a guard's failure selects.
func Dependences(statements []ir.Statement) []Dependence {
	accesses := make([][]Access, len(statements))
	for i := range statements {
		accesses[i] = Accesses(&statements[i])
	}
	var all []Dependence
	for i, from := range statements {
		for j, to := range statements {
			shared := Shared(from.Place, to.Place)
			inOrder := slices.Compare(from.Place, to.Place) < 0
			for _, a := range accesses[i] {
				for _, b := range accesses[j] {
					if a.Tensor != b.Tensor || !a.Write && !b.Write || shared == 0 && !inOrder {
						continue
					}
					d := Dependence{From: i, To: j, Tensor: a.Tensor, FromWrite: a.Write, ToWrite: b.Write, ToIndex: b.Index, Updates: a.updates(&from) && b.updates(&to)}
					domains := Both(a.Where.And(from.Domain()...), b.Where.And(to.Domain()...))
					pairs := domains
					for dim := range min(len(a.Index), len(b.Index)) {
						pairs = pairs.Equal(a.Index[dim], AtLater(b.Index[dim]))
					}
					for _, part := range d.byCarrier(pairs, shared, inOrder) {
						part.Conflict = part.Pairs[len(domains):]
						all = append(all, part)
					}
				}
			}
		}
	}
	return all
}

func (a Access) updates(s *ir.Statement) bool {
	return a.Tensor == s.Tensor && ir.SameIndex(a.Index, s.Index)
}

// byCarrier divides conflicting pairs by the loop that orders them.
func (d Dependence) byCarrier(pairs Set, shared int, inOrder bool) (parts []Dependence) {
	for d.Carrier = 0; !pairs.IsEmpty(); d.Carrier++ {
		if d.Carrier == shared {
			if d.Carrier, d.Pairs = -1, pairs; inOrder {
				parts = append(parts, d)
			}
			break
		}
		if d.Pairs = pairs.And(Step(d.Carrier).Plus(-1)); !d.Pairs.IsEmpty() {
			parts = append(parts, d)
		}
		pairs = pairs.Equal(Step(d.Carrier), ir.Affine{})
	}
	return parts
}
