package ir

import (
	"fmt"
	"iter"
	"slices"
	"strings"
)

// A Statement is one store of a loop nest, which may be imperfect.
//
// The nest runs the points of all its statements in the lexicographic order of
// (Place[0], d0, Place[1], d1, …). So two statements are in the same loop number
// d if their first d+1 places agree, and its Loop is then the same in both. A
// [Read] of one of the stage's outputs sees what has been stored so far; there
// is no [Acc]. A stage lists its statements in the order of their places, and
// each of its outputs is stored by one at least. The reader has proved that every Index is in range.
type Statement struct {
	Loops []Loop   // around it, the outermost first
	Where []Affine // further conditions on its points, each >= 0
	Place []int    // among its siblings at each depth; one more than it has loops

	Tensor *Tensor // an output of the stage
	Index  []Affine
	Value  *Expr
	// Scatter, unless it is nil, stands in place of Index. It is the [Gather] of the
	// element of Tensor that is stored, and like any gather fails if that is out of range.
	Scatter *Expr
	// While marks the first statement of a loop that ends as soon as this one's value, an I1, is false.
	// No statement uses that loop's variable, which runs from 0 to [MostWhile].
	While bool

	Source Source
}

// MostWhile is the most iterations of a while loop.
const MostWhile = 1 << 30

// HasWhile reports whether the data decide how long a loop of the stage runs.
func (s *Stage) HasWhile() bool {
	return slices.ContainsFunc(s.Statements, func(st Statement) bool { return st.While })
}

// Element returns the element that the statement stores, as a read or a gather.
func (s *Statement) Element() *Expr {
	if s.Scatter != nil {
		return s.Scatter
	}
	return Read(s.Tensor, s.Index...)
}

// Exprs returns the statement's value, and its Scatter if it has one.
func (s *Statement) Exprs() []*Expr {
	if s.Scatter != nil {
		return []*Expr{s.Value, s.Scatter}
	}
	return []*Expr{s.Value}
}

// Change replaces each of the statement's [Statement.Exprs]. A scatter that becomes a read becomes an Index.
func (s *Statement) Change(change func(*Expr) *Expr) {
	if s.Value = change(s.Value); s.Scatter == nil {
		return
	}
	if s.Scatter = change(s.Scatter); len(s.Scatter.Args) == 0 {
		s.Index, s.Scatter = s.Scatter.Index, nil
	}
}

// Rewrite applies [Expr.Rewrite] to each of the statement's expressions.
func (s *Statement) Rewrite(change func(*Expr) *Expr) {
	s.Change(func(e *Expr) *Expr { return e.Rewrite(change) })
}

// Domain returns conditions that are all >= 0 just at the statement's points.
func (s *Statement) Domain() []Affine {
	domain := slices.Clone(s.Where)
	for d, l := range s.Loops {
		domain = append(domain, Var(d).Sub(l.Lo), l.Hi.Sub(Var(d)).Plus(-1))
	}
	return domain
}

// IsNest reports whether the stage is made of statements.
func (s *Stage) IsNest() bool { return len(s.Statements) > 0 }

// Bounds returns the range of a loop variable. It is a [Bounds].
func (s *Statement) Bounds(id int) (lo, hi int, ok bool) { return (&Stage{Loops: s.Loops}).Bounds(id) }

// Siblings yields the loops and statements at a depth, each as the statements
// in it. The statements are in order, and share the loops outside that depth.
func Siblings(statements []Statement, depth int) iter.Seq[[]Statement] {
	return func(yield func([]Statement) bool) {
		for rest := statements; len(rest) > 0; {
			n := 1
			for n < len(rest) && rest[n].Place[depth] == rest[0].Place[depth] {
				n++
			}
			if !yield(rest[:n:n]) {
				return
			}
			rest = rest[n:]
		}
	}
}

// nestString lists the initial values of a nest, and then its loops and statements.
func (s *Stage) nestString() string {
	var out strings.Builder
	out.WriteString("nest")
	if line := s.Span().Line(); line > 0 {
		fmt.Fprintf(&out, "  # line %d", line)
	}
	for _, o := range s.Outputs {
		if fmt.Fprintf(&out, "\n  %s", o.Tensor); o.Init != nil {
			fmt.Fprintf(&out, " from %s", o.Init)
		}
	}
	writeSiblings(&out, s.Statements, 0)
	return out.String() + "\n"
}

func writeSiblings(out *strings.Builder, statements []Statement, depth int) {
	for group := range Siblings(statements, depth) {
		out.WriteString("\n" + strings.Repeat("  ", depth+1))
		s := group[0]
		if len(s.Loops) > depth {
			fmt.Fprintf(out, "for d%d=%s..%s", depth, s.Loops[depth].Lo, s.Loops[depth].Hi)
			writeSiblings(out, group, depth+1)
			continue
		}
		if s.While {
			out.WriteString("while ")
		}
		if fmt.Fprintf(out, "%s = %s", s.Element(), s.Value); len(s.Where) > 0 {
			fmt.Fprintf(out, " where [%s] >= 0", join(s.Where, Affine.String))
		}
	}
}
