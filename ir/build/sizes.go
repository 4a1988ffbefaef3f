package build

import (
	"slices"

	"github.com/lawloom/lawloom/ir"
)

// Sizes holds what is known of the sizes that a program leaves open. Each starts
// as a symbol of its own. An op that needs two sizes to be equal binds one symbol
// to the rest of the equation, so that in the end a loop has the same extent in
// every stage, and the arguments' shapes say what the program requires of them.
type Sizes struct {
	count    int
	frozen   bool // no symbol may be made
	bound    map[int]ir.Affine
	least    map[int]int          // what the loops need of each symbol
	computed map[ir.Key]ir.Affine // the symbols that stand for scalars
	meanings map[int]*ir.Expr     // those scalars, by symbol

	// These serve an open graph.
	open     bool
	origins  []origin // of the arguments' symbols
	assumed  []ir.Affine
	answers  map[string]bool     // of [Builder.Holds], since the last assumption
	products map[int][]ir.Affine // the factors of each symbol that stands for a product
}

// KeepStatic forbids symbols from here on, unless there are some already and the graph is not open.
func (s *Sizes) KeepStatic() { s.frozen = s.count == 0 || s.open }

// Resolve returns a without the symbols that are bound.
func (s *Sizes) Resolve(a ir.Affine) ir.Affine {
	if len(s.bound) == 0 {
		return a
	}
	return a.Replace(func(kind ir.TermKind, id int) ir.Affine {
		if kind == ir.TermVar {
			return ir.Var(id)
		}
		value, ok := s.bound[id]
		if !ok {
			return ir.Symbol(id)
		}
		s.bound[id] = s.Resolve(value)
		return s.bound[id]
	})
}

// ResolveAll is Resolve for each of a list.
func (s *Sizes) ResolveAll(list []ir.Affine) []ir.Affine { return each(list, s.Resolve) }

// equate reports whether two sizes can be equal, and binds a symbol so that they are. If none
// can be bound, it returns their difference, which must be 0 when the program runs.
func (s *Sizes) equate(x, y ir.Affine) (open ir.Affine, possible bool) {
	difference := s.Resolve(x.Sub(y))
	if difference.IsFixed() {
		return open, difference.Const == 0
	}
	terms := slices.Clone(difference.Terms)
	if s.open { // of t = p + n it is t that goes, so that any p and n make a call
		isSum := func(t ir.Term) bool { return isNatural(difference.Sub(ir.Affine{Terms: []ir.Term{t}}).Times(-t.Coef)) }
		terms = slices.Concat(terms, slices.DeleteFunc(slices.Clone(terms), func(t ir.Term) bool { return !isSum(t) }))
	}
	for _, t := range slices.Backward(terms) {
		rest := difference.Sub(ir.Affine{Terms: []ir.Term{t}})
		if t.Kind != ir.TermSymbol || mentions(rest, t.ID) {
			continue
		}
		if n := max(t.Coef, -t.Coef); rest.Mod(n).Equal(ir.Affine{}) {
			value := rest.FloorDiv(n).Times(-t.Coef / n)
			if value.IsFixed() && value.Const < 0 || !Modest(value) {
				return open, false
			}
			s.bound[t.ID] = value
			return open, true
		}
	}
	return difference, true
}

func mentions(a ir.Affine, symbol int) bool {
	return slices.ContainsFunc(a.Terms, func(t ir.Term) bool {
		return t.Kind == ir.TermSymbol && t.ID == symbol || t.Of != nil && mentions(*t.Of, symbol)
	})
}

// Need notes that a size, if it is a symbol, must be at least n.
func (s *Sizes) Need(size ir.Affine, n int) {
	if size = s.Resolve(size); len(size.Terms) == 1 && size.Equal(ir.Symbol(size.Terms[0].ID)) {
		s.least[size.Terms[0].ID] = max(s.least[size.Terms[0].ID], n)
	}
}

// Least returns the most that has been needed of a symbol.
func (s *Sizes) Least(symbol int) int { return s.least[symbol] }

// Computed returns the scalar that each unbound symbol stands for, of those that no shape gave.
func (s *Sizes) Computed() map[int]*ir.Expr {
	computed := map[int]*ir.Expr{}
	for id, size := range s.meanings {
		if _, bound := s.bound[id]; !bound {
			computed[id] = size.Rewrite(s.resolveIndex)
		}
	}
	return computed
}

func (s *Sizes) resolveIndex(e *ir.Expr) *ir.Expr {
	if len(e.Index) == 0 {
		return e
	}
	return e.WithIndex(s.ResolveAll(e.Index))
}

// resolveGraph writes what has been learnt about symbols into a graph.
func (s *Sizes) resolveGraph(g *ir.Graph) {
	if len(s.bound) == 0 {
		return
	}
	for _, ports := range [][]ir.Port{g.Args, g.Results} {
		for i, port := range ports {
			port.Tensor.Shape = s.ResolveAll(port.Shape)
			ports[i].Shape = port.Tensor.Shape
		}
	}
	resolveLoop := func(l ir.Loop) ir.Loop { return ir.Loop{Lo: s.Resolve(l.Lo), Hi: s.Resolve(l.Hi)} }
	for i, stage := range g.Stages {
		stage = stage.Map(func(e *ir.Expr, _ ir.Bounds) *ir.Expr { return e.Rewrite(s.resolveIndex) })
		stage.Loops = each(stage.Loops, resolveLoop)
		for j, out := range stage.Outputs {
			out.Tensor.Shape, stage.Outputs[j].Index = s.ResolveAll(out.Tensor.Shape), s.ResolveAll(out.Index)
		}
		for j := range stage.Statements {
			st := &stage.Statements[j]
			st.Loops, st.Where, st.Index = each(st.Loops, resolveLoop), s.ResolveAll(st.Where), s.ResolveAll(st.Index)
		}
		g.Stages[i] = stage
	}
}
