package ir

import "slices"

// A Statement is one store of a loop nest, which may be imperfect.
//
// The nest runs the points of all its statements in the lexicographic order of
// (Place[0], d0, Place[1], d1, …). So two statements are in the same loop number
// d if their first d+1 places agree, and its Loop is then the same in both. A
// [Read] of one of the stage's outputs sees what has been stored so far; there
// is no [Acc]. The reader has proved that every index is in range.
type Statement struct {
	Loops []Loop   // around it, the outermost first
	Where []Affine // further conditions on its points, each >= 0
	Place []int    // among its siblings at each depth; one more than it has loops

	Tensor *Tensor // an output of the stage
	Index  []Affine
	Value  *Expr

	Source Source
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
