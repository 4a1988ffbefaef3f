// Package algebra derives the properties of stages, and of chains of dependent
// reductions, from the laws of a theory.
//
// Start with [New]. For a planner, [Algebra.Of] returns the witnesses of one stage,
// and [Algebra.Forms] the other ways to compute a fold. [Algebra.Chains] takes a graph
// in normal form, finds the reductions that use each other's results along one axis,
// and derives for each group a summary that one pass can compute. For a report, an
// [Analysis] of a graph gives a [Profile] of any stage or chain: its verdicts on the
// properties and classes, each with a derivation down to the laws.
//
// The work is done in its internal packages, each of which builds on those above it:
//
//	rules     what a theory says of an operator, a law or a range
//	demand    how faithful a rewrite of a tensor has to be
//	fold      the merge of one fold
//	running   the error of a merge that rounds
//	form      the other forms of one fold, among them those that indexed laws give
//	support   where the terms of a fold are its identity
//	scan      folds whose range moves with their result, and recurrences
//	separate  a term as a sum of products, some of whose factors can leave a fold
//	online    one pass for several folds
//
// The package knows no operator's laws: with an empty theory no fold merges.
// What was not derived licenses nothing. Choosing among what is licensed is
// left to packages realize and costpolicy.
package algebra

import (
	"github.com/lawloom/lawloom/algebra/internal/fold"
	"github.com/lawloom/lawloom/algebra/internal/rules"
	"github.com/lawloom/lawloom/properties"
)

// An Algebra derives from one theory, and remembers what it has worked out.
// Neither it nor what it returns is safe for concurrent use.
type Algebra struct {
	book      *rules.Book
	summaries *fold.Matcher
}

// New returns the algebra of a theory.
func New(theory *properties.Theory) *Algebra {
	book := rules.New(theory)
	return &Algebra{book, fold.NewMatcher(book)}
}
