package falsify

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/properties/internal/equation"
	"github.com/lawloom/lawloom/properties/internal/proof"
	"github.com/lawloom/lawloom/properties/internal/reals"
)

// Over the reals a function has the values of Go's, and is undefined where those are not finite.
func TestFunctionsMatchGo(t *testing.T) {
	values := []float64{-7, -2.5, -1.5, -1, -0.5, 0, 0.25, 0.5, 1, 1.5, 2.5, 3}
	for _, op := range ir.ScalarOps() {
		f := op.Info().Float
		if f == nil || op.Info().Internal || op.IsComparison() {
			continue
		}
		e := ir.Apply(op, []*ir.Expr{ir.Param(ir.F64, 0), ir.Param(ir.F64, 1)}[:op.Arity()]...)
		l := newRealModel(equation.Equation{Left: []*ir.Expr{e}}.Core())
		for _, p := range grid([][]float64{values, values[:1+11*(op.Arity()-1)]}, 1000) {
			got, want := l.at([]reals.Number{reals.Decimal(p[0]), reals.Decimal(p[1])})(l.left[0]), f(p[0], p[1])
			if math.IsNaN(want) || math.IsInf(want, 0) || op == ir.OpAtan2 && p[0] == 0 && p[1] == 0 {
				if got.Class != reals.Undefined {
					t.Errorf("%s%v is %s, want undefined", op, p, got)
				}
			} else if !(math.Abs(got.Float()-want) <= 1e-14*math.Abs(want)+1e-70) {
				t.Errorf("%s%v is %s, want %g", op, p, got, want)
			}
		}
	}
}

// randomTerm draws a term in two variables, from so few parts that different terms are often equal.
func randomTerm(rng *rand.Rand, t ir.DType, ops []ir.Op, depth int) *ir.Expr {
	if depth == 0 || rng.IntN(5) == 0 {
		if rng.IntN(4) == 0 {
			return ir.Number(t, pick(rng, []float64{0, 1, -1, 2, 100}))
		}
		return ir.Param(t, rng.IntN(2))
	}
	op := pick(rng, ops)
	args := make([]*ir.Expr, op.Arity())
	for i := range args {
		args[i] = randomTerm(rng, t, ops, depth-1)
	}
	if op == ir.OpSelect {
		args[0] = ir.Apply(pick(rng, []ir.Op{ir.OpEq, ir.OpLt, ir.OpLe}), args[0], randomTerm(rng, t, ops, depth-1))
	}
	return ir.Apply(op, args...)
}

// nearLaws returns equations between different terms that agree at one point, so that many are true and many nearly.
func nearLaws(t ir.DType, ops []ir.Op, terms int) []equation.Equation {
	rng := rand.New(rand.NewPCG(3, 4))
	point := []reals.Number{reals.Int(3), reals.Int(5)}
	var equations []equation.Equation
	last := map[string]*ir.Expr{}
	for range terms {
		e := randomTerm(rng, t, ops, 3)
		l := newRealModel(equation.Equation{Left: []*ir.Expr{e}}.Core())
		value := l.at(point)(l.left[0]).Text(20)
		if other := last[value]; other != nil && other.Key() != e.Key() {
			c := equation.Equation{Vars: []ir.DType{t, t}, Left: []*ir.Expr{other}, Right: []*ir.Expr{e}, Exact: !t.IsFloat()}
			for range rng.IntN(3) {
				c.When = append(c.When, ir.Apply(pick(rng, []ir.Op{ir.OpEq, ir.OpLt, ir.OpLt, ir.OpLe}), randomTerm(rng, t, ops, 1), randomTerm(rng, t, ops, 1)))
			}
			equations = append(equations, c)
		}
		last[value] = e
	}
	return equations
}

// Proofs and trials share only the definitions of functions, so each checks the other.
func TestNothingProvedIsRefuted(t *testing.T) {
	terms := 500
	if testing.Short() {
		terms = 100
	}
	ring := []ir.Op{ir.OpAdd, ir.OpSub, ir.OpMul, ir.OpNeg, ir.OpMax, ir.OpMin, ir.OpAbs, ir.OpSelect}
	for name, equations := range map[string][]equation.Equation{
		"fields":    nearLaws(ir.F64, append(slices.Clone(ring), ir.OpDiv, ir.OpDiv, ir.OpSqrt), terms),
		"powers":    nearLaws(ir.F64, []ir.Op{ir.OpMul, ir.OpDiv, ir.OpAdd, ir.OpNeg, ir.OpExp, ir.OpLog, ir.OpLog, ir.OpSqrt, ir.OpPow, ir.OpAbs}, terms),
		"functions": nearLaws(ir.F64, []ir.Op{ir.OpMul, ir.OpSub, ir.OpNeg, ir.OpMax, ir.OpSin, ir.OpCos, ir.OpErf, ir.OpAtan, ir.OpFloor, ir.OpTanh}, terms),
		"integers":  nearLaws(ir.I8, append(slices.Clone(ring), ir.OpXor), terms),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			proved := 0
			for _, c := range equations {
				if !proof.Holds(c) {
					continue
				}
				proved++
				if r := Run(c, Thorough/10); r.Outcome.Refutes() {
					t.Errorf("%v = %v when %v is proved, and fails: %+v", c.Left, c.Right, c.When, r)
				}
			}
			if proved < len(equations)/20 || proved > len(equations)*9/10 {
				t.Errorf("%d of %d are proved, which tests little", proved, len(equations))
			}
		})
	}
}

func TestCasesStandForAllPoints(t *testing.T) {
	terms := 60
	if testing.Short() {
		terms = 20
	}
	for _, ops := range [][]ir.Op{{ir.OpMax, ir.OpMin, ir.OpMaxU, ir.OpMinU, ir.OpSelect}, {ir.OpAnd, ir.OpOr, ir.OpXor, ir.OpNot}} {
		for _, c := range nearLaws(ir.I8, ops, terms) {
			m := newExactModel(c)
			if cases := m.everyCase(); cases != nil {
				few, all := slices.Max(m.judge(cases)), slices.Max(m.judge(m.everyPoint(mostPoints)))
				if few != all {
					t.Errorf("%v = %v when %v has the outcome %d by cases, and %d on every point", c.Left, c.Right, c.When, few, all)
				}
			}
		}
	}
}
