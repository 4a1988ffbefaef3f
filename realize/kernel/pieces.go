package kernel

// A concatenation chooses among many formulas by one index. To compute them all at each
// point, under masks, would cost pieces times elements. So that loop is cut where the
// choice changes, and each piece has code of its own, with its guards decided.

import (
	"slices"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/poly"
	"github.com/lawloom/lawloom/realize/internal/emit"
)

// shortestHalved is the shortest loop that is cut for only two formulas. A
// register tile can span a shorter one, and decide the guards for itself.
const shortestHalved = 256

// cutLoop gives the body's code its pieces, along the loop that has the most.
func (b *Body) cutLoop() {
	if b.isBox {
		return
	}
	ends := make([][]ir.Affine, len(b.Extents))
	ir.Walk(func(e *ir.Expr) {
		if e.Op != ir.OpGuard || e.Args[1].Op == ir.OpConst {
			return
		}
		for _, condition := range e.Index {
			if l, at, ok := threshold(condition); ok && b.free.Has(l) && !b.Selectors.Has(l) && isBelow(ir.Affine{}, at) && isBelow(at, b.Sizes[l]) {
				ends[l] = append(ends[l], at)
			}
		}
	}, b.Code.Exprs()...)
	loop, most := -1, 0
	for l := range ends {
		slices.SortFunc(ends[l], func(a, b ir.Affine) int { return a.Nominal() - b.Nominal() })
		ends[l] = slices.CompactFunc(ends[l], ir.Affine.Equal)
		inOrder := true
		for i := 1; i < len(ends[l]); i++ {
			inOrder = inOrder && isBelow(ends[l][i-1], ends[l][i])
		}
		if inOrder && len(ends[l]) > most && (len(ends[l]) > 1 || b.Longest(l) >= shortestHalved) {
			loop, most = l, len(ends[l])
		}
	}
	if loop >= 0 {
		b.Code.Pieces, b.Code.PieceLoop = pieces(b.Code, loop, slices.Concat(ir.Shape(0), ends[loop], b.Sizes[loop:loop+1])), loop
		b.weighPieces()
	}
}

// isBelow reports whether one size is less than another, or with symbols never more.
func isBelow(a, b ir.Affine) bool {
	gap, _ := b.Sub(a).Limits(nil)
	return gap >= 0 && !a.Equal(b)
}

// threshold returns the one loop of a condition, and the first iteration after the condition changes.
func threshold(condition ir.Affine) (loop int, at ir.Affine, ok bool) {
	if condition.IsFixed() {
		return 0, at, false
	}
	t, rest := condition.Terms[0], ir.Affine{Const: condition.Const, Terms: condition.Terms[1:]}
	switch {
	case t.Kind != ir.TermVar || ir.LoopsOf(rest) != 0:
		return 0, at, false
	case t.Coef > 0:
		return t.ID, rest.FloorDiv(t.Coef).Times(-1), true
	}
	return t.ID, rest.FloorDiv(-t.Coef).Plus(1), true
}

// pieces returns the code between each two ends. It halves them, so that a long choice is not walked for every piece.
func pieces(code emit.Body, loop int, ends []ir.Affine) []emit.Piece {
	lo, hi := ends[0], ends[len(ends)-1]
	if code = decided(code, loop, lo, hi); len(ends) == 2 {
		return []emit.Piece{{Lo: lo, Hi: hi, Body: code}}
	}
	half := len(ends) / 2
	return append(pieces(code, loop, ends[:half+1]), pieces(code, loop, ends[half:])...)
}

// decided returns code without the conditions that a range of one loop decides.
func decided(code emit.Body, loop int, lo, hi ir.Affine) emit.Body {
	done := map[*ir.Expr]*ir.Expr{}
	var decide func(e *ir.Expr) *ir.Expr
	decide = func(e *ir.Expr) *ir.Expr {
		if !e.Loops().Has(loop) {
			return e
		} else if done[e] != nil {
			return done[e]
		}
		if e.Op != ir.OpGuard {
			args := slices.Clone(e.Args)
			for i, arg := range args {
				args[i] = decide(arg)
			}
			done[e] = e.WithArgs(args...)
		} else if open, possible := undecided(e.Index, loop, lo, hi); !possible {
			done[e] = decide(e.Args[1])
		} else if done[e] = decide(e.Args[0]); len(open) > 0 {
			done[e] = ir.Guard(open, done[e], decide(e.Args[1]))
		}
		return done[e]
	}
	code.Folds = slices.Clone(code.Folds)
	for i := range code.Folds {
		code.Folds[i].Step = decide(code.Folds[i].Step)
	}
	for _, writes := range []*[]emit.Write{&code.Points, &code.States, &code.After} {
		*writes = slices.Clone(*writes)
		for i, w := range *writes {
			(*writes)[i].Value = decide(w.Value)
		}
	}
	return code
}

// undecided drops the conditions that hold in a range of one loop, and says whether the rest can.
func undecided(conditions []ir.Affine, loop int, lo, hi ir.Affine) (open []ir.Affine, possible bool) {
	for _, c := range conditions {
		if ir.LoopsOf(c)&^(1<<loop) != 0 {
			open = append(open, c)
			continue
		}
		least, most := poly.Corners(c, func(int) (first, last ir.Affine) { return lo, hi.Plus(-1) })
		if _, highest := most.Limits(nil); highest < 0 {
			return nil, false
		} else if lowest, _ := least.Limits(nil); lowest < 0 {
			open = append(open, c)
		}
	}
	return open, true
}

// weighPieces counts the work of the longest piece for all, and each read only where a piece makes it.
func (b *Body) weighPieces() {
	shares, guarded, longest := map[*ir.Tensor]float64{}, map[*ir.Tensor]bool{}, 0
	for _, p := range b.Code.Pieces {
		part := &Body{Extents: b.Extents, Sizes: b.Sizes, Reductions: b.Reductions, Code: p.Body}
		length := p.Hi.Sub(p.Lo).Nominal()
		if part.takeStock(ir.AVX2); length > longest {
			b.Work, longest = part.Work, length
		}
		for _, a := range part.Touches {
			shares[a.Tensor] += float64(length) / float64(b.Extents[b.Code.PieceLoop])
			guarded[a.Tensor] = guarded[a.Tensor] || a.Guarded
		}
	}
	accesses := map[*ir.Tensor]float64{}
	for _, a := range b.Touches {
		accesses[a.Tensor]++
	}
	for i, a := range b.Touches {
		b.Touches[i].Absent, b.Touches[i].Guarded = max(1-shares[a.Tensor]/accesses[a.Tensor], 0), guarded[a.Tensor]
	}
}

// IsCutAlong reports whether the nest's code has pieces along a loop, whose vectors then start anywhere.
func (b *Body) IsCutAlong(loop int) bool { return b.Code.Pieces != nil && b.Code.PieceLoop == loop }
