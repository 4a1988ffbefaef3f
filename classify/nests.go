package classify

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/lawloom/lawloom/algebra"
	"github.com/lawloom/lawloom/internal/diag"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/normal"
)

// A Statement is what is reported of a store in a loop nest, beside its verdicts.
type Statement struct {
	NestLine int `json:"nest_line"` // that of the outermost loop
	// Raised is "map" or "fold" if it has become one, and has the verdicts of one.
	Raised string `json:"raised,omitempty"`

	// These are for a statement that stays in its loops.
	Loops       []algebra.LoopKind   `json:"loops,omitempty"`
	Dependences []algebra.Dependence `json:"dependences,omitempty"`
}

// addNests adds an op for each loop nest of a graph, and for each of its statements.
func (r *Report) addNests(a *algebra.Algebra, g *ir.Graph) {
	if !slices.ContainsFunc(g.Stages, (*ir.Stage).IsNest) {
		return
	}
	apart := normal.Nests(g)
	analysis, pieces := a.Analyze(apart), map[diag.Span][]*ir.Stage{}
	for _, s := range apart.Stages {
		// A raised stage names its nest last.
		if n := len(s.Sources); n > 0 && (s.IsNest() || len(s.Loops) > 0 && !s.Sources[0].Part) {
			pieces[s.Sources[n-1].Span] = append(pieces[s.Sources[n-1].Span], s)
		}
	}
	for _, s := range g.Stages {
		if !s.IsNest() || len(s.Sources) == 0 || s.Sources[0].Part || pieces[s.Span()] == nil {
			continue
		}
		r.addOp(s.Sources[0], analysis.Nest(pieces[s.Span()]...), nil)
		for _, piece := range pieces[s.Span()] {
			r.addStatements(analysis, piece, s.Span().Line())
		}
	}
}

func (r *Report) addStatements(analysis *algebra.Analysis, s *ir.Stage, nest int) {
	if s.IsNest() {
		for _, f := range analysis.Statements(s) {
			r.addOp(f.Statement.Source, f.Profile, &Statement{NestLine: nest, Loops: f.Loops, Dependences: f.Dependences})
		}
		return
	}
	raised := "map"
	if s.Reductions() != 0 {
		raised = "fold"
	}
	for _, source := range s.Sources {
		r.addOp(source, analysis.Stage(s), &Statement{NestLine: nest, Raised: raised})
	}
}

func (r *Report) addOp(source ir.Source, profile *algebra.Profile, statement *Statement) {
	if !source.Part {
		op := &Op{Name: source.Op, Node: source.Name, Line: source.Span.Line(), Verdicts: verdictsOf(profile), Statement: statement}
		op.ops, r.Ops = []diag.Span{source.Span}, append(r.Ops, op)
	}
}

// mostDistances is the most that a row of the table of statements shows.
const mostDistances = 3

func (r *Report) writeStatements(out *strings.Builder) {
	statements := slices.DeleteFunc(slices.Clone(r.Ops), func(op *Op) bool { return op.Statement == nil })
	if len(statements) == 0 {
		return
	}
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "\nSTATEMENT\tNEST\tLOOPS\tDISTANCES")
	for _, op := range statements {
		var distances []string
		for _, d := range op.Statement.Dependences {
			if d.IsCarried() && !slices.Contains(distances, d.Vector()) {
				distances = append(distances, d.Vector())
			}
		}
		if len(distances) > mostDistances {
			distances = append(distances[:mostDistances], fmt.Sprintf("and %d more", len(distances)-mostDistances))
		}
		fmt.Fprintf(table, "%d\t%d\t%s\t%s\n", op.Line, op.Statement.NestLine, op.Statement.loopList(), cmp.Or(strings.Join(distances, " "), "-"))
	}
	table.Flush()
}

func (s *Statement) loopList() string {
	if s.Raised != "" {
		return "raised to a " + s.Raised
	}
	return cmp.Or(strings.Trim(fmt.Sprint(s.Loops), "[]"), "-")
}

// Describe returns the kinds of the statement's loops, and each dependence that it waits for.
func (s *Statement) Describe() (loops string, dependences []string) {
	for _, d := range s.Dependences {
		dependences = append(dependences, fmt.Sprintf("%s through %s from line %d, at distance %s", d.Kind, d.Array, d.FromLine, d.Vector()))
	}
	return s.loopList(), dependences
}

func (s *Statement) explain(out *strings.Builder) {
	loops, dependences := s.Describe()
	writeRows(out, row{"loops", []string{loops}}, row{"waits", dependences})
}
