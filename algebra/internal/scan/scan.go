// Package scan computes in linear work the folds whose range moves with their result, and cuts recurrences into chunks.
//
// Every spelling is first read as a fold over positions j, for a result at position p:
//
//	select(j <= i, x[j], 0)         a mask
//	pad(x)[i + u], for u < width    a window, in which j = i + u
//	for j in 0..i                   a triangular loop (triangle.go)
//
// The conditions on j - p cut the term into pieces, each over a prefix, a suffix or a
// window (pieces.go). Where no piece depends on p, each is a recurrence along j (plain.go).
// So is a loop that carries a state (loops.go), and both are written by recurrence.go: along
// whole rows, or in chunks that start from the merged summaries of those before (chunks.go).
//
// A term that does depend on p may still be a product whose factors separate (factors.go).
// Then each chunk of results takes its nearest terms as written, and all the earlier ones
// from a state, which is moved from one chunk's first result to the next's (blocks.go).
//
// A dynamic axis has chunks of a fixed length, and a tail. Its typical size decides what is worth deriving, and nothing else.
package scan

import (
	"slices"
	"strconv"
	"strings"

	"github.com/lawloom/lawloom/algebra/internal/fold"
	"github.com/lawloom/lawloom/algebra/internal/form"
	"github.com/lawloom/lawloom/algebra/internal/rules"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/properties"
)

// A Way is how the recurrences of a form run. It is the name of that form.
type Way string

// The ways.
const (
	Rows   Way = "scan"    // each from its start to its end
	Chunks Way = "chunked" // in chunks, side by side
)

// Coarser returns the ways that keep one state for several chunks. They take more work than [Chunks], and less memory.
func Coarser() (ways []Way) {
	for chunks := 4; chunks <= 64; chunks *= 2 {
		ways = append(ways, Chunks+Way(strconv.Itoa(chunks)))
	}
	return ways
}

// chunksEach returns how many chunks share a state.
func (w Way) chunksEach() int {
	n, _ := strconv.Atoi(strings.TrimPrefix(string(w), string(Chunks)))
	return max(n, 1)
}

const (
	// shortest is the fewest terms of a result for which a scan can beat a fold that fills its lanes.
	shortest = 24
	// mostLoops leaves room, within [ir.MaxLoops], for those that a form adds.
	mostLoops = 12
)

// OfFold returns the form of a fold, with the declarations that allow it, or nil.
func (w Way) OfFold(f *form.Fold) (*properties.BoundedEquiv, rules.Citations) {
	if len(f.Stage.Loops) > mostLoops || !f.HasTerms() {
		return nil, nil
	}
	for _, j := range slices.Backward(form.List(f.Stage.Reductions())) {
		if f.Size(j).Nominal() < shortest || !mayMove(f, f.Term, j) {
			continue
		}
		for s := range splits(f, j, w) {
			var other *properties.BoundedEquiv
			if s.isPlain() {
				other = s.scanned(w)
			} else if w != Rows {
				other = s.blocked(w.chunksEach())
			}
			if other != nil && s.HasShapes() {
				other.Through = f.Graph.InOrder(s.through)
				return other, s.citations
			}
		}
	}
	return nil, nil
}

// foldOf returns a regular stage of one output as a fold whose terms may come in any order, or nil.
func foldOf(book *rules.Book, g *form.Graph, s *ir.Stage) *form.Fold {
	if c := fold.CombinerOf(book, s, 0); c != nil && c.Commutes && s.Outputs[0].Init != nil {
		return &form.Fold{Combiner: c, Stage: s, Book: book, Graph: g}
	}
	return nil
}

// replaced returns a list of loops with some others in place of one.
func replaced(loops []int, old int, by ...int) []int {
	i := slices.Index(loops, old)
	return slices.Concat(loops[:i], by, loops[i+1:])
}

// each returns what a function makes of some expressions.
func each(list []*ir.Expr, change func(*ir.Expr) *ir.Expr) []*ir.Expr {
	changed := make([]*ir.Expr, len(list))
	for i, e := range list {
		changed[i] = change(e)
	}
	return changed
}

// bind returns e with values in place of its accumulators or placeholders.
func bind(e *ir.Expr, leaf ir.Op, values []*ir.Expr) *ir.Expr {
	return e.Rewrite(func(e *ir.Expr) *ir.Expr {
		if e.Op == leaf {
			return values[e.Bits]
		}
		return e
	})
}

// accumulate returns the step that adds a term to the only accumulator.
func accumulate(op ir.Op, term *ir.Expr) *ir.Expr { return ir.Apply(op, ir.Acc(term.Type, 0), term) }
