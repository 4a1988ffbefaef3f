package properties

import (
	"slices"

	"github.com/lawloom/lawloom/ir"
)

// A Property is one of the seven things that can be derived about a computation.
type Property string

// The properties, as law files and reports spell them.
const (
	PropertyPreserve        Property = "preserve"
	PropertyMergeable       Property = "mergeable"
	PropertyStreamable      Property = "streamable"
	PropertyReconstructable Property = "reconstructable"
	PropertyBoundedEquiv    Property = "bounded_equiv"
	PropertyTileLocalizable Property = "tile_localizable"
	PropertyReorderable     Property = "reorderable"
)

// A Class names the computations that satisfy a formula.
type Class struct {
	Name    string
	Formula *Formula
	// Pattern says that it was declared as a pattern. Only a pattern's formula
	// may relate several computations, by Then, Beside or Within, or name a pattern.
	Pattern bool
	Span    ir.Span
}

// Class returns the class or pattern of a name, or nil.
func (th *Theory) Class(name string) *Class {
	if i := slices.IndexFunc(th.Classes, func(c *Class) bool { return c.Name == name }); i >= 0 {
		return th.Classes[i]
	}
	return nil
}

// A FormulaKind says what a [Formula] asks.
type FormulaKind uint8

// The kinds of formula. There is no negation: what was not derived is unknown, not false.
const (
	Has               FormulaKind = iota // it has Property
	BoundedState                         // bounded(state): its state does not grow with the axis
	BoundedWorkingSet                    // bounded(working_set): one element is computed from boundedly many
	Folds                                // it is a fold: by Ops[0] if given, of terms made by Ops[1] if given
	Elementwise                          // it has no fold
	Sparse                               // some terms of its fold are known to be the identity
	Cheaper                              // cheaper(Way): it has a form that saves work in that way
	InClass                              // it is in Class

	AllOf // a & b
	AnyOf // a | b

	Then   // a then b: b reads what a computes
	Beside // a beside b: they read a common input, and neither depends on the other
	Within // a within b: a is computed anew for each point along the axis that b folds
)

// A Formula is a condition on a computation.
type Formula struct {
	Kind     FormulaKind
	Property Property
	Ops      []ir.Op
	Way      string
	Class    *Class
	Args     []*Formula // two, from AllOf on
	Span     ir.Span
}

// parts counts the formulas in f, with those of the classes that it names.
func (f *Formula) parts() int {
	count := 1
	if f.Kind == InClass {
		count += f.Class.Formula.parts()
	}
	for _, arg := range f.Args {
		count += arg.parts()
	}
	return count
}

// Relates reports whether the formula is about several computations.
func (f *Formula) Relates() bool {
	if f.Kind == InClass {
		return f.Class.Formula.Relates()
	}
	return f.Kind >= Then || slices.ContainsFunc(f.Args, (*Formula).Relates)
}

// String returns the formula as its file spells it.
func (f *Formula) String() string {
	if f.Span.File == nil {
		return ""
	}
	return f.Span.File.Text[f.Span.Start:f.Span.End]
}
