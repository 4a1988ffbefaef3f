package grammar

import (
	"slices"
	"strings"

	"github.com/alecthomas/participle/v2/lexer"

	"github.com/lawloom/lawloom/internal/diag"
)

// A File is the declarations of one law file that could be parsed.
type File struct {
	Source *diag.File
	Decls  []*Decl

	tokens []lexer.Token   // comments included
	unread map[string]bool // words in text that could not be parsed, which may have been declared there
}

// Span returns where a word is.
func (f *File) Span(w Word) diag.Span {
	return f.Source.Span(w.Pos.Offset, w.Pos.Offset+len(w.Text))
}

// ExprSpan returns where an expression is.
func (f *File) ExprSpan(e *Expr) diag.Span { return f.Source.Span(e.start, e.end) }

// A Word is a name at a place.
type Word struct {
	Pos  lexer.Position
	Text string `parser:"@Name"`
}

// A Literal is a name, a number or a string at a place.
type Literal struct {
	Pos  lexer.Position
	Text string `parser:"@(Name | Number | String)"`
}

// A Decl is one declaration. Exactly one of its pointers is set.
type Decl struct {
	Pos      lexer.Position
	Version  *Literal  `parser:"  'version' (?= Number) @@"`
	Import   *Import   `parser:"| 'import' @@"`
	Operator *Operator `parser:"| 'operator' @@"`
	Function *Function `parser:"| 'function' @@"`
	Class    *Class    `parser:"| @@"`
	Contract *Contract `parser:"| 'contract' @@"`
	Policy   *Policy   `parser:"| 'policy' @@"`
	Exact    bool      `parser:"| @'exact'?"`
	Law      *Law      `parser:"  ( 'law' @@"`
	Summary  *Summary  `parser:"  | @@ )"`

	// Valid says that [File.Resolve] found no error in the declaration.
	Valid bool
}

// An Import names another file, relative to this one.
type Import struct {
	Quoted Literal `parser:"(?= String) @@"`
}

// Path returns the file's name, with slashes between its parts.
func (i *Import) Path() string { return strings.Trim(i.Quoted.Text, `"`) }

// A Group is variables of one type and shape.
type Group struct {
	Names []Word  `parser:"@@ (',' @@)*"`
	Type  Word    `parser:"':' @@"`
	Shape []*Expr `parser:"('[' @@ (',' @@)* ']')?"`
}

// A Function names a term.
type Function struct {
	Name   Word     `parser:"@@"`
	Params []*Group `parser:"'(' @@ (',' @@)* ')'"`
	Body   *Expr    `parser:"'=' @@"`
}

// A Law says that Left equals Right or, without a Right, that Left is true.
type Law struct {
	Name  Word     `parser:"@@"`
	Vars  []*Group `parser:"'(' (@@ (',' @@)*)? ')'"`
	For   []*Expr  `parser:"('for' @@ (',' @@)*)?"` // the ranges of the indices that both sides share
	Left  *Expr    `parser:"':' @@"`
	Right *Expr    `parser:"('=' @@)?"`
	When  []*Expr  `parser:"('when' @@ (',' @@)*)?"`
}

// An Operator lists facts about a function, on each of some types.
type Operator struct {
	Name  Word    `parser:"@@"`
	Types []Word  `parser:"':' @@ (',' @@)*"`
	Facts []*Fact `parser:"'is' @@ (',' @@)*"`

	Function string // set by Resolve: the function's first name
}

// A Fact is one thing said of an operator.
type Fact struct {
	Exact bool      `parser:"@'exact'?"`
	Name  Word      `parser:"@@"`
	Range *Interval `parser:"( @@"`
	Value *Expr     `parser:"| @@ )?"`
}

// An Interval is two ends, each in a square bracket if it is included.
type Interval struct {
	Opening string `parser:"@('[' | '(')"`
	Lo      *Expr  `parser:"@@ ','"`
	Hi      *Expr  `parser:"@@"`
	Closing string `parser:"@(']' | ')')"`
}

// A Summary is a fold and its merge.
type Summary struct {
	Ordered bool          `parser:"@'ordered'? 'summary'"`
	Name    Word          `parser:"@@"`
	Inputs  []*Group      `parser:"'(' @@ (',' @@)* ')' '{'"`
	State   []*State      `parser:"'state' @@ (',' @@)*"`
	Step    []*Assignment `parser:"'step' @@ (',' @@)*"`
	Merge   []*Assignment `parser:"'merge' @@ (',' @@)* '}'"`
}

// A State is a part of a summary's state, and its initial value.
type State struct {
	Name   Word    `parser:"@@"`
	Ranges []*Expr `parser:"('[' @@ (',' @@)* ']')?"` // of its indices, if it is an array
	Type   *Word   `parser:"(':' @@)?"`               // if it is left out, Resolve sets it to the first input's
	Init   *Expr   `parser:"'=' @@"`
}

// An Assignment gives the next value of a part of the state.
type Assignment struct {
	Name    Word   `parser:"@@"`
	Indices []Word `parser:"('[' @@ (',' @@)* ']')?"`
	Value   *Expr  `parser:"'=' @@"`
}

// A Class is a class or a pattern.
type Class struct {
	Pattern bool  `parser:"('class' | @'pattern')"`
	Name    Word  `parser:"@@"`
	Formula *Expr `parser:"'=' @@"`
}

// A Contract names a drift.
type Contract struct {
	Name  Word    `parser:"@@"`
	Drift Literal `parser:"'{' 'drift' @@ '}'"`
}

// A Policy is settings, for every program or for a class or pattern.
type Policy struct {
	Name     Word       `parser:"@@"`
	For      *Word      `parser:"('for' @@)?"`
	Settings []*Setting `parser:"'{' (@@ (',' @@)*)? '}'"`
}

// A Setting is a budget, a preference or a requirement.
type Setting struct {
	Name  Word    `parser:"@@"`
	Value Literal `parser:"@@"`

	Bytes int // set by Resolve: the size that a memory setting gives
}

// exprs returns the declaration's outermost expressions, among which some may be nil.
func (d *Decl) exprs() []*Expr {
	var all []*Expr
	shapes := func(groups []*Group) {
		for _, g := range groups {
			all = append(all, g.Shape...)
		}
	}
	switch {
	case d.Law != nil:
		all = slices.Concat([]*Expr{d.Law.Left, d.Law.Right}, d.Law.When, d.Law.For)
		shapes(d.Law.Vars)
	case d.Function != nil:
		all = append(all, d.Function.Body)
		shapes(d.Function.Params)
	case d.Class != nil:
		all = append(all, d.Class.Formula)
	case d.Operator != nil:
		for _, fact := range d.Operator.Facts {
			all = append(all, fact.Value)
			if fact.Range != nil {
				all = append(all, fact.Range.Lo, fact.Range.Hi)
			}
		}
	case d.Summary != nil:
		shapes(d.Summary.Inputs)
		for _, s := range d.Summary.State {
			all = append(append(all, s.Init), s.Ranges...)
		}
		for _, a := range slices.Concat(d.Summary.Step, d.Summary.Merge) {
			all = append(all, a.Value)
		}
	}
	return all
}
