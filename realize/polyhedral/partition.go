package polyhedral

import (
	"fmt"
	"slices"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/poly"
	"github.com/lawloom/lawloom/realize/directive"
)

// mostStatements bounds what partitioning can make of a nest.
const mostStatements = 256

// Partition cuts a loop at the one iteration that stores what all of them read, as
// a pivot's row is. The iterations before it, it, and those after it become
// statements of their own, in loops that may well be parallel.
func (n *Schedule) Partition(s *Statement, loop int) (*Schedule, error) {
	if len(n.Inside(s, loop)) > 1 || len(n.Statements)+2 > mostStatements {
		return nil, fmt.Errorf("d%d holds other statements too, or the nest has too many", loop)
	}
	pivot, found := s.pivot(loop)
	if !found {
		return nil, fmt.Errorf("%w: no one iteration within d%d stores what the others read", directive.ErrNoSolution, loop)
	}
	past := ir.Var(loop).Sub(pivot)
	next := &Schedule{slices.Clone(n.Statements), n.findings}
	for i, other := range n.Statements {
		if s.Shares(other, loop-1) && other.Place[loop] > s.Place[loop] {
			next.Statements[i] = other.clone()
			next.Statements[i].Place[loop] += 2
		}
	}
	for i, conditions := range []poly.Set{{past.Times(-1).Plus(-1)}, {past, past.Times(-1)}, {past.Plus(-1)}} {
		piece := s.clone()
		piece.PieceOf, piece.Name, piece.added = s.Name, fmt.Sprintf("%s.%d", s.Name, i), s.added.And(conditions...)
		if piece.Place[loop] += i; i > 0 {
			piece.number, next.Statements = len(next.Statements), append(next.Statements, nil)
		}
		piece.seal()
		piece.count()
		next.Statements[piece.number] = piece
	}
	return next, nil
}

// pivot returns a value of a loop, in terms of the outer ones, at which the
// statement stores in the row or column that it reads throughout the loop. The
// loop has iterations on both sides of it.
func (s *Statement) pivot(loop int) (ir.Affine, bool) {
	accesses, domain := s.Accesses(), s.Domain()
	for _, read := range accesses[1:] {
		for d, index := range read.Index {
			if read.Tensor != accesses[0].Tensor || s.Row != nil || ir.LoopsOf(index)>>loop != 0 {
				continue
			}
			offset := accesses[0].Index[d].Sub(ir.Var(loop))
			pivot := index.Sub(offset)
			past := ir.Var(loop).Sub(pivot)
			if ir.LoopsOf(offset)>>loop == 0 && !domain.Implies(past) && !domain.Implies(past.Times(-1)) && !domain.Equal(past, ir.Affine{}).IsEmpty() {
				return pivot, true
			}
		}
	}
	return ir.Affine{}, false
}
