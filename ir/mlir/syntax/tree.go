// Package syntax parses MLIR text into a tree of ops.
//
// An op in custom form becomes the same [Op] as its generic form: the same
// operands in the same order, and attributes under the same names. An op whose
// custom form is not known is kept opaque, with the regions found inside it.
// Every op has its span, so the text that a tool leaves alone can be copied
// back byte for byte. Start at [Parse].
package syntax

import (
	"slices"
	"strings"
	"sync/atomic"

	"github.com/lawloom/lawloom/internal/diag"
)

// A Part is a piece of a file that stands alone: the whole file, or the text
// between two "// -----" lines.
type Part struct {
	Span  diag.Span
	Title string // what the separator before it says, such as "IR Dump After CSE (cse)"
	Ops   []*Op
	Err   error // a part with an error has no ops
	// Refusal is set once following the part's calls has passed their limit.
	Refusal atomic.Pointer[diag.Diagnostic]
}

// An Op is one operation.
type Op struct {
	Name     string
	Span     diag.Span // from its first result to the end of its location
	NameSpan diag.Span
	Results  []*Value
	Operands []*Value
	Attrs    Dict // attributes and properties alike
	Regions  []Region

	// An opaque op has no attributes, and its operands are the known values
	// that its text mentions.
	Opaque bool
	// Repeats marks an op that does the work of another again, as for an imaginary part.
	Repeats bool
}

// A Region is a list of blocks.
type Region []*Block

// A Block is a list of ops with arguments.
type Block struct {
	Args []*Value
	Ops  []*Op
}

// A Value is a result or a block argument.
type Value struct {
	Name string // such as %7 or %18#1; empty for a result that was not named
	Type *Type  // nil if the text never says
	Span diag.Span

	free bool // used without a definition in sight
}

// Dialect returns the part of the op's name before the first dot.
func (op *Op) Dialect() string {
	dialect, _, _ := strings.Cut(op.Name, ".")
	return dialect
}

// IsLinalg reports whether op is a Linalg op, other than those that only stand in the bodies of the rest.
func (op *Op) IsLinalg() bool {
	return op.Dialect() == "linalg" && op.Name != "linalg.yield" && op.Name != "linalg.index"
}

// IsLoop reports whether op is a counted loop, which may be part of a nest.
func (op *Op) IsLoop() bool {
	return slices.Contains([]string{"affine.for", "affine.parallel", "scf.for", "scf.parallel", "scf.forall"}, op.Name)
}

// Children yields the ops directly inside op's regions.
func (op *Op) Children(yield func(*Op) bool) {
	for _, region := range op.Regions {
		for _, block := range region {
			for _, child := range block.Ops {
				if !yield(child) {
					return
				}
			}
		}
	}
}

// Tree yields op and all the ops inside it, in the order of the text.
func (op *Op) Tree(yield func(*Op) bool) { op.walk(yield) }

func (op *Op) walk(yield func(*Op) bool) bool {
	if !yield(op) {
		return false
	}
	for child := range op.Children {
		if !child.walk(yield) {
			return false
		}
	}
	return true
}

func (op *Op) set(name string, value Attr) { op.Attrs = append(op.Attrs, NamedAttr{name, value}) }
