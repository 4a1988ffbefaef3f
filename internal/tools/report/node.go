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

// A node is an op or an argument. An op in a function that is called twice has two.
type node struct {
	Kind  string
	Name  string // such as linalg.generic
	Own   string `json:",omitempty"` // the op's own name, in a format that has them
	Title string // the short name in its box
	Value string `json:",omitempty"` // what it defines
	Type  string `json:",omitempty"` // of that
	Folds bool   `json:",omitempty"` // whether it has a reduction
	// Points is the size of its largest domain, at nominal sizes. It only ranks the ops of a kernel.
	Points float64 `json:",omitempty"`

	Box      int // the node that is drawn for it: itself, or its twin in the first of some layers
	Likeness int // the same for nodes that do the same to operands of the same types

	Line        int      `json:",omitempty"`
	First, Last int      `json:",omitempty"` // the lines of Source
	Source      string   `json:",omitempty"`
	Values      []string `json:",omitempty"` // every name that it defines
	Views       []view   `json:",omitempty"` // through which it reads

	Classes  []int    `json:",omitempty"` // by their places in the legend
	Policies []string `json:",omitempty"`
	Skipped  string   `json:",omitempty"` // why
	derivation

	Kernels []int    `json:",omitempty"` // those that compute it
	Drift   *float64 `json:",omitempty"` // the bound, if laws have rewritten it

	span       diag.Span
	function   string
	operands   string // their types
	symbolic   bool   // whether its type has a dynamic size
	statements []int  // of a nest
}

// A view is an op that only arranges data, and has no node.
type view struct {
	Name, Own, Value string `json:",omitempty"`
	Line             int
}

// An edge carries a tensor, or else leads from a nest to a statement in it.
type edge struct {
	From, To int
	Holds    bool `json:",omitempty"`
}

func (p *Page) newNode(source ir.Source, op *classify.Op) *node {
	title := strings.TrimPrefix(strings.TrimPrefix(source.Op, "linalg."), "tensor.")
	n := &node{Kind: other, Name: source.Op, Own: source.Name, Title: title, Line: source.Span.Line(), span: source.Span}
	n.quote(source.Span)
	switch {
	case op == nil:
	case op.Skipped != "":
		n.Kind, n.Skipped = skipped, op.Skipped
	default:
		n.Kind, n.Classes, n.Policies = classified, p.classesNamed(op.Classes), op.Policies
		if op.Statement != nil {
			n.addStatement(op.Statement)
		}
		n.addProfile(op.Profile())
	}
	return n
}

// quote gives a node the text that it stands for.
func (n *node) quote(s diag.Span) {
	n.First, n.Last, n.Source = s.Line(), diag.Span{File: s.File, Start: max(s.End-1, s.Start)}.Line(), excerpt(s)
}

// quoteAfter gives a statement the text between an earlier place and its own end: that which computes its value, and its own loops.
func (n *node) quoteAfter(offset int) {
	s := n.span
	rest := strings.TrimLeft(s.File.Text[offset:s.Start], "} \t\r\n")
	s.Start -= len(rest)
	n.quote(s)
}

func typeOf(t *ir.Tensor) string { return strings.TrimPrefix(t.String(), t.Name+": ") }

func pointsOf(stages []*ir.Stage) (most float64) {
	for _, s := range stages {
		points := 1.0
		for l := range s.Loops {
			points *= float64(s.Length(l))
		}
		most = max(most, points)
	}
	return most
}

func typesOf(tensors []*ir.Tensor) string {
	var types []string
	for _, t := range tensors {
		types = append(types, typeOf(t))
	}
	return strings.Join(types, " ")
}

// liken gives nodes that are alike the same Likeness.
func (p *Page) liken() {
	numbers := map[[5]string]int{}
	for _, n := range p.Nodes {
		key := [...]string{n.Kind, n.Name, n.Title, n.Type, n.operands}
		if _, known := numbers[key]; !known {
			numbers[key] = len(numbers)
		}
		n.Likeness = numbers[key]
	}
}

// describe gives a node its result and, if its op's name says nothing, the operators of its value for a title.
func (n *node) describe(t *ir.Tensor, value *ir.Expr, folds bool) {
	_, static := t.Sizes()
	n.Value, n.Type, n.Folds, n.symbolic = t.Name, typeOf(t), folds, !static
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
