package algebra

import (
	"fmt"
	"slices"
	"strings"

	"github.com/lawloom/lawloom/algebra/internal/rules"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/poly"
)

// A Dependence is points of two statements that touch one element, and must keep their order.
type Dependence struct {
	FromLine int    `json:"from_line"` // that of the earlier statement
	ToLine   int    `json:"to_line"`
	Array    string `json:"array"`
	Kind     string `json:"kind"` // flow, anti or output
	// Distances has the advance of each loop that the two share.
	Distances []Distance `json:"distances"`

	from, to *ir.Statement
	carrier  int
	folds    bool // whether it only passes on the state of a fold that may be reordered
}

// A Distance is the least and the greatest advance of a loop. One that has no bound is nil.
type Distance struct {
	Min *int `json:"min"`
	Max *int `json:"max"`
}

// String returns a number, or a range such as 1..8, in which an end that has no bound is left out.
func (d Distance) String() string {
	end := func(n *int) string {
		if n == nil {
			return ""
		}
		return fmt.Sprint(*n)
	}
	if d.Min != nil && end(d.Min) == end(d.Max) {
		return end(d.Min)
	}
	return end(d.Min) + ".." + end(d.Max)
}

// Vector returns the distances, as in (1, -1..1).
func (d Dependence) Vector() string {
	parts := make([]string, len(d.Distances))
	for i, distance := range d.Distances {
		parts[i] = distance.String()
	}
	return "(" + strings.Join(parts, ", ") + ")"
}

// IsCarried reports whether its points lie in different iterations of a loop that they share.
func (d Dependence) IsCarried() bool { return d.carrier >= 0 }

// String describes the dependence in a clause.
func (d Dependence) String() string {
	return fmt.Sprintf("the %s dependence through %s from line %d to line %d, at distance %s", d.Kind, d.Array, d.FromLine, d.ToLine, d.Vector())
}

// isInside reports whether both its ends are in a loop around a statement.
func (d Dependence) isInside(s *ir.Statement, loop int) bool {
	return poly.Shared(d.from.Place, s.Place) > loop && poly.Shared(d.to.Place, s.Place) > loop
}

// mostDistanceSteps bounds the search for the distances of one nest, in the
// steps of a [poly.Meter], so that a huge nest is unknown within seconds.
const mostDistanceSteps = 1 << 27

// dependences returns those of a nest, and whether they could be found within the budget.
func (a *Algebra) dependences(statements []ir.Statement) (all []Dependence, found bool) {
	if !poly.IsAffordable(statements) {
		return nil, false
	}
	var meter poly.Meter
	isFreeFold := map[*ir.Statement]bool{}
	listed, distances := map[string]bool{}, map[int][]Distance{}
	for _, d := range poly.Dependences(statements) {
		from, to := &statements[d.From], &statements[d.To]
		if _, asked := isFreeFold[to]; !asked && d.Updates && from == to {
			isFreeFold[to] = a.isFreeFold(to)
		}
		next := Dependence{
			FromLine: from.Source.Span.Line(), ToLine: to.Source.Span.Line(), Array: d.Tensor.Name, Kind: kindOf(&d), Distances: []Distance{},
			from: from, to: to, carrier: d.Carrier, folds: d.Updates && from == to && isFreeFold[to],
		}
		if distances[d.Like] == nil {
			for loop := range poly.Shared(from.Place, to.Place) {
				lo, hi := meter.Distance(&d, loop)
				distances[d.Like] = append(distances[d.Like], Distance{bounded(lo), bounded(hi)})
			}
		}
		if meter.Steps > mostDistanceSteps {
			return nil, false
		}
		next.Distances = append(next.Distances, distances[d.Like]...)
		if key := fmt.Sprint(d.From, d.To, next.folds, next); !listed[key] {
			listed[key], all = true, append(all, next)
		}
	}
	slices.SortStableFunc(all, func(x, y Dependence) int { return slices.Index(kinds, x.Kind) - slices.Index(kinds, y.Kind) })
	return all, true
}

// kinds has those of dependences, from the one that makes the plainest witness.
var kinds = []string{"flow", "anti", "output"}

func kindOf(d *poly.Dependence) string {
	switch {
	case !d.ToWrite:
		return kinds[0]
	case !d.FromWrite:
		return kinds[1]
	}
	return kinds[2]
}

func bounded(n int) *int {
	if n == poly.Unbounded || n == -poly.Unbounded {
		return nil
	}
	return &n
}

// isFreeFold reports whether a statement updates its element by a step whose laws allow any order.
func (a *Algebra) isFreeFold(s *ir.Statement) bool {
	t, old := s.Value.Type, ir.Read(s.Tensor, s.Index...)
	step := rules.Replace(s.Value, map[ir.Key]*ir.Expr{old.Key(): ir.Acc(t, 0)}, nil)
	fold := &ir.Stage{
		Loops:   ir.Box(slices.Repeat(ir.Shape(2), len(s.Loops))...),
		Outputs: []ir.Output{{Tensor: &ir.Tensor{Type: t}, Value: step, Init: ir.Const(t, 0)}},
	}
	return step.UsesAcc() && a.Of(fold).Reorderable.Loops == fold.AllLoops()
}
