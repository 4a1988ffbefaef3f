package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/lawloom/lawloom/classify"
	"github.com/lawloom/lawloom/internal/diag"
	"github.com/lawloom/lawloom/ir"
)

// The kinds of node.
const (
	classified = "op"
	skipped    = "skipped" // an op that could not be analyzed
	other      = "other"   // one that is neither Linalg nor a loop nest
	argument   = "argument"
	heading    = "function"
)

// A node is a box of the graph. An op in a function that is called twice has two.
type node struct {
	Kind   string
	Name   string // such as linalg.generic
	Title  string // the short name in its box
	Result string `json:",omitempty"` // what it defines, with the type
	Line   int    `json:",omitempty"`
	Source string `json:",omitempty"`

	Classes  []int    `json:",omitempty"` // by their places in the legend
	Policies []string `json:",omitempty"`
	Skipped  string   `json:",omitempty"` // why
	derivation

	Kernels  []int    `json:",omitempty"` // those that compute it
	Drift    *float64 `json:",omitempty"` // the bound, if laws have rewritten it
	Declined []string `json:",omitempty"` // the rewrites that the budget did not allow

	span       diag.Span
	statements []int // of a nest
}

// An edge carries a tensor, or else leads from a nest to a statement in it.
type edge struct {
	From, To int
	Holds    bool `json:",omitempty"`
}

func (p *Page) newNode(source ir.Source, op *classify.Op) *node {
	n := &node{Kind: other, Name: source.Op, Title: strings.TrimPrefix(strings.TrimPrefix(source.Op, "linalg."), "tensor."), Line: source.Span.Line(), Source: excerpt(source.Span), span: source.Span}
	switch {
	case op == nil:
	case op.Skipped != "":
		n.Kind, n.Skipped = skipped, op.Skipped
	default:
		n.Kind, n.Classes, n.Policies = classified, p.classesNamed(op.Classes), op.Policies
		n.derivation = derive(&classify.Report{Ops: []*classify.Op{op}}, op.Line)
	}
	return n
}

// describe gives a node its result and, if its op's name says nothing, the operators of its value for a title.
func (n *node) describe(t *ir.Tensor, value *ir.Expr, folds bool) {
	n.Result = t.String()
	if value == nil || !slices.Contains([]string{"generic", "map", "reduce", "elementwise", "affine.store", "memref.store"}, n.Title) {
		return
	}
	var operators []string
	ir.Walk(func(e *ir.Expr) {
		if name := e.Op.String(); len(e.Args) > 0 && e.Op != ir.OpGuard && !slices.Contains(operators, name) {
			operators = append(operators, name)
		}
	}, value)
	switch {
	case len(operators) > 0 && folds:
		n.Title = "fold " + strings.Join(operators, " ")
	case len(operators) > 0:
		n.Title = strings.Join(operators, " ")
	case value.Op == ir.OpRead:
		n.Title = "copy"
	case value.Op == ir.OpConst:
		n.Title = "constant " + value.String()
	}
}

// An excerpt is cut to this size. A line of a dump can hold megabytes of weights.
const mostLines, mostColumns = 200, 400

// excerpt returns the text of a span, without the indentation of its first line.
func excerpt(s diag.Span) string {
	if s.File == nil {
		return ""
	}
	before := s.File.Text[:s.Start]
	indent := before[len(strings.TrimRight(before, " \t")):]
	var lines []string
	text := s.File.Text[s.Start:s.End]
	for line := range strings.Lines(text) {
		if len(lines) == mostLines {
			lines = append(lines, fmt.Sprintf("… and %d more lines", strings.Count(text, "\n")+1-mostLines))
			break
		}
		lines = append(lines, clip(strings.TrimPrefix(strings.TrimRight(line, "\r\n"), indent), mostColumns))
	}
	return strings.Join(lines, "\n")
}

// clip shortens a text to at most that many characters.
func clip(text string, most int) string {
	if fmt.Sprintf("%.*s", most, text) == text {
		return text
	}
	return fmt.Sprintf("%.*s…", most-1, text)
}
