// Package accuracy judges in floats the replacing of one formula by another that
// equals it over the reals.
//
// Intervals bound the rounding error of the formula that is replaced. Where the
// other's value is further from it than a small multiple of that, the other has
// cancelled, absorbed or underflowed what the first had kept, and that point is
// a witness. Points come from every scale and from near ties, and the most
// doubtful of them are then made worse, step by step (search.go).
package accuracy

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/elementary"
	"github.com/lawloom/lawloom/ir/interp"
	"github.com/lawloom/lawloom/properties/internal/interval"
)

// Tolerance is by what factor a rewrite may raise an error bound, and still count as
// accurate: three bits, which the slack of an interval bound can take up by itself.
const Tolerance = 8

// A Rewrite replaces one formula by another where some conditions hold. All its floats have one type.
type Rewrite struct {
	From, To *ir.Expr
	When     []*ir.Expr
}

// A Loss is a point at which a rewrite loses accuracy, with what the interpreter computes there.
type Loss struct {
	rewrite  Rewrite
	of       ir.DType
	vars     []*ir.Expr // nil for one that is not used
	point    []uint64
	from, to uint64
}

// Describe words the loss, given the name of each ir.Param.
func (l *Loss) Describe(name func(param int) string) string {
	var values []string
	for i, v := range l.vars {
		if v != nil {
			values = append(values, name(i)+" = "+v.Type.Format(l.point[i]))
		}
	}
	where, t := "in "+l.of.String(), l.rewrite.From.Type
	if len(values) > 0 {
		where += " for " + strings.Join(values, ", ")
	}
	return fmt.Sprintf("%s, %s becomes %s", where, t.Format(l.from), t.Format(l.to))
}

// Loss returns a witness that To is much less accurate than From, or nil. A point
// at which either is not finite is none: that leaves a trace, which a guard sees.
func (r Rewrite) Loss() *Loss {
	j := newJudge(r, r.To)
	if j == nil {
		return nil
	}
	doubt := func() float64 { return j.Of(r.To).Radius() / j.allowance(r.To) }
	point := j.search(doubt, func(point []interval.Range) bool { return j.witness(point) != nil })
	if point == nil {
		return nil
	}
	return cmp.Or(j.witness(j.shrunk(j.worsened(point))), j.witness(point))
}

// Keeps reports whether some parts of To are, each for its own size, about as
// accurate as From is. That a part's own result underflows does not count.
func (r Rewrite) Keeps(parts ...*ir.Expr) bool {
	parts = slices.DeleteFunc(slices.Clone(parts), RoundsOnce)
	if len(parts) == 0 {
		return true
	}
	j := newJudge(r, parts...)
	doubt := func() (worst float64) {
		from := j.Of(r.From)
		for _, part := range parts {
			if value := j.Of(part); part.Type.IsFloat() && value.Magnitude() > 0 {
				wrong := (value.Radius() - Tolerance*j.of.Float(1)) / min(value.Magnitude(), interval.Whole(j.of).Hi)
				worst = max(worst, wrong/(Tolerance*from.Radius()/max(from.Magnitude(), j.of.Float(1))+j.slack(part)))
			} else if !part.Type.IsFloat() && value.Radius() > 0 && from.Radius() <= j.slack(r.From)*from.Magnitude() {
				worst = math.Inf(1)
			}
		}
		return worst
	}
	return j == nil || j.search(doubt, func([]interval.Range) bool { return true }) == nil
}

// RoundsOnce reports whether e is accurate by its form: nothing in it but a
// maximum, a minimum, a sign or a choice is applied to what has been rounded.
func RoundsOnce(e *ir.Expr) bool {
	rounded, once := map[ir.Key]bool{}, true
	ir.Walk(func(e *ir.Expr) {
		inexact := slices.ContainsFunc(e.Args, func(arg *ir.Expr) bool { return rounded[arg.Key()] })
		passes := []ir.Op{ir.OpMax, ir.OpMin, ir.OpMaxNum, ir.OpMinNum, ir.OpNeg, ir.OpAbs, ir.OpSelect}
		once = once && (!inexact || slices.Contains(passes, e.Op))
		rounded[e.Key()] = inexact || elementary.Ulps(e.Op, e.Type) > 0
	}, e)
	return once
}

// A judge evaluates a rewrite at points.
type judge struct {
	Rewrite
	*interval.Formulas
	of        ir.DType   // the type of the floats
	vars      []*ir.Expr // nil for one that is not used
	constants []float64
	slacks    map[*ir.Expr]float64
}

// newJudge returns nil if there are no floats.
func newJudge(r Rewrite, parts ...*ir.Expr) *judge {
	roots := slices.Concat(r.When, []*ir.Expr{r.From}, parts)
	j := &judge{Rewrite: r, Formulas: interval.Compile(roots...), slacks: map[*ir.Expr]float64{}}
	ir.Walk(func(e *ir.Expr) {
		if e.Type.IsFloat() {
			j.of = e.Type
		}
		if e.Op == ir.OpParam {
			j.vars = append(j.vars, make([]*ir.Expr, max(int(e.Bits)+1-len(j.vars), 0))...)
			j.vars[e.Bits] = e
		} else if e.Op == ir.OpConst && e.Type.IsFloat() && math.Abs(e.Type.Float(e.Bits)) < math.Inf(1) {
			j.constants = append(j.constants, e.Type.Float(e.Bits))
		}
	}, roots...)
	if !j.of.IsFloat() {
		return nil
	}
	return j
}

// applies evaluates at a point, and reports whether the conditions hold there and From is finite.
func (j *judge) applies(point []interval.Range) bool {
	j.Over(point)
	return j.Of(j.From).IsFinite() && !slices.ContainsFunc(j.When, func(c *ir.Expr) bool { return !j.Of(c).Is(1) })
}

// slack returns the relative error that e may have for its number of operations. It never reaches the leading bits.
func (j *judge) slack(e *ir.Expr) float64 {
	slack, ok := j.slacks[e]
	if !ok {
		ulps := 0.5
		ir.Walk(func(e *ir.Expr) { ulps += elementary.Ulps(e.Op, e.Type) }, e)
		slack = min(Tolerance*2*ulps*j.of.Roundoff(), 0.25)
		j.slacks[e] = slack
	}
	return slack
}

// allowance returns how far e may be from From, at the last point.
func (j *judge) allowance(e *ir.Expr) float64 {
	from := j.Of(j.From)
	if !e.Type.IsFloat() { // whole numbers differ by 1, so any smaller allowance serves
		return from.Radius()*Tolerance + 0.25
	}
	return Tolerance*(from.Radius()+j.of.Float(1)) + j.slack(e)*from.Magnitude()
}

// lost returns what fraction of From, up to all of it, To has lost at a point. It is 0 within the allowance.
func (j *judge) lost(point []interval.Range) float64 {
	if !j.applies(point) {
		return 0
	}
	allowance := j.allowance(j.To)
	j.At(point)
	return j.fraction(j.Of(j.From).Lo, j.Of(j.To).Lo, allowance)
}

func (j *judge) fraction(from, to, allowance float64) float64 {
	if gap := math.Abs(from - to); allowance < gap && gap < math.Inf(1) {
		return min(gap/max(math.Abs(from), j.of.Float(1)/j.of.Roundoff()), 1)
	}
	return 0
}

// witness returns the loss at a point, or nil. The interpreter has the last word.
func (j *judge) witness(point []interval.Range) *Loss {
	if j.lost(point) == 0 {
		return nil
	}
	j.Over(point)
	loss := &Loss{rewrite: j.Rewrite, of: j.of, vars: j.vars, point: make([]uint64, len(point))}
	for i, v := range j.vars {
		if v != nil && v.Type.IsFloat() {
			loss.point[i] = v.Type.FromFloat(point[i].Lo)
		} else if v != nil {
			loss.point[i] = v.Type.FromInt(int64(point[i].Lo))
		}
	}
	from, fromErr := interp.Eval(j.From, loss.point...)
	to, toErr := interp.Eval(j.To, loss.point...)
	if loss.from, loss.to = from, to; fromErr != nil || toErr != nil || j.fraction(j.From.Type.Float(from), j.To.Type.Float(to), j.allowance(j.To)) == 0 {
		return nil
	}
	return loss
}

// Roundings returns the charge for evaluating e, in units of the roundoff. An ulp is two of them.
func Roundings(e *ir.Expr) (total float64) {
	ir.Walk(func(e *ir.Expr) { total += 2 * elementary.Ulps(e.Op, e.Type) }, e)
	return total
}
