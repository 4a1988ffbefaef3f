package realize_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/lawloom/lawloom/algebra"
	"github.com/lawloom/lawloom/costpolicy"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/arrays"
	"github.com/lawloom/lawloom/ir/normal"
	"github.com/lawloom/lawloom/properties"
	"github.com/lawloom/lawloom/realize"
)

// A term is an expression with its operations as methods, so that steps read as formulas.
type term struct{ *ir.Expr }

func (a term) with(op ir.Op, more ...term) term {
	args := []*ir.Expr{a.Expr}
	for _, b := range more {
		args = append(args, b.Expr)
	}
	return term{ir.Apply(op, args...)}
}

func (a term) add(b term) term     { return a.with(ir.OpAdd, b) }
func (a term) sub(b term) term     { return a.with(ir.OpSub, b) }
func (a term) mul(b term) term     { return a.with(ir.OpMul, b) }
func (a term) div(b term) term     { return a.with(ir.OpDiv, b) }
func (a term) max(b term) term     { return a.with(ir.OpMax, b) }
func (a term) min(b term) term     { return a.with(ir.OpMin, b) }
func (a term) less(b term) term    { return a.with(ir.OpLt, b) }
func (a term) exp() term           { return a.with(ir.OpExp) }
func (a term) pick(b, c term) term { return a.with(ir.OpSelect, b, c) }
func (a term) as(t ir.DType) term  { return term{ir.Cast(ir.OpConvert, t, a.Expr)} }

// A recurrence writes a fold along the rows of x and y, with its states in a random order.
type recurrence struct {
	x, y, place term
	stage       *ir.Stage
	graph       *ir.Graph
	random      *rand.Rand
}

func newRecurrence(random *rand.Rand, t ir.DType, rows, length int) *recurrence {
	r := &recurrence{random: random, stage: &ir.Stage{Loops: ir.Box(ir.Shape(rows, length)...)}, graph: &ir.Graph{Name: "main"}}
	arg := func(name string) term {
		tensor := &ir.Tensor{Name: name, Type: t, Shape: ir.Shape(rows, length)}
		r.graph.Args = append(r.graph.Args, ir.Port{Tensor: tensor, Shape: tensor.Shape})
		return term{ir.Read(tensor, ir.Vars(2)...)}
	}
	r.x, r.y, r.place = arg("%x"), arg("%y"), term{ir.IndexValue(ir.Var(1))}
	return r
}

func (r *recurrence) number(v float64) term { return term{ir.Number(r.x.Type, v)} }

func (r *recurrence) state(start float64) term { return r.stateOf(r.x.Type, start) }

func (r *recurrence) stateOf(t ir.DType, start float64) term {
	i, shape := len(r.stage.Outputs), []ir.Affine{r.stage.Loops[0].Hi}
	tensor := &ir.Tensor{Name: fmt.Sprintf("%%s%d", i), Type: t, Shape: shape}
	r.stage.Outputs = append(r.stage.Outputs, ir.Output{Tensor: tensor, Index: ir.Vars(1), Init: ir.Number(t, start)})
	r.graph.Results = append(r.graph.Results, ir.Port{Tensor: tensor, Shape: shape})
	return term{ir.Acc(t, i)}
}

// yield returns the graph in which the states take these steps.
func (r *recurrence) yield(steps ...term) *ir.Graph {
	order, outputs := r.random.Perm(len(steps)), slices.Clone(r.stage.Outputs)
	for i, out := range outputs {
		out.Value = steps[i].Rewrite(func(e *ir.Expr) *ir.Expr {
			if e.Op == ir.OpAcc {
				return ir.Acc(e.Type, order[e.Bits])
			}
			return e
		})
		r.stage.Outputs[order[i]] = out
	}
	r.graph.Stages = []*ir.Stage{r.stage}
	return r.graph
}

// spellings is in how many ways each of the [recurrences] is written.
const spellings = 3

var recurrences = []struct {
	name  string
	exact bool
	write func(r *recurrence, spelling, k int) *ir.Graph
}{
	{"variance", false, func(r *recurrence, spelling, _ int) *ir.Graph {
		mean, squares, one := r.state(0), r.state(0), r.number(1)
		d := r.x.sub(mean)
		if spelling == 2 {
			n := r.place.add(term{ir.Number(ir.I64, 1)}).as(r.x.Type)
			return r.yield(mean.add(d.div(n)), squares.add(d.mul(r.x.sub(mean.add(d.div(n))))))
		}
		count := r.state(0)
		n := count.add(one)
		if spelling == 1 {
			return r.yield(mean.mul(count).add(r.x).div(n), d.mul(d).mul(count.div(n)).add(squares), n)
		}
		return r.yield(mean.add(d.div(n)), squares.add(d.mul(r.x.sub(mean.add(d.div(n))))), n)
	}},
	{"correlation", false, func(r *recurrence, spelling, _ int) *ir.Graph {
		count := r.stateOf([]ir.DType{r.x.Type, ir.I32, r.x.Type}[spelling], 0)
		counted := count.add(term{ir.Number(count.Type, 1)})
		states := []term{count, r.state(0), r.state(0), r.state(0), r.state(0), r.state(0)}
		n, y := counted.as(r.x.Type), r.x.add(r.y)
		dx, dy := r.x.sub(states[1]), y.sub(states[2])
		mx, my := states[1].add(dx.div(n)), states[2].add(dy.div(n))
		steps := []term{counted, mx, my, states[3].add(dx.mul(r.x.sub(mx))), states[4].add(dy.mul(y.sub(my))), states[5].add(dx.mul(y.sub(my)))}
		for i := range steps {
			if spelling == 2 {
				steps[i] = r.y.less(r.number(-1)).pick(states[i], steps[i])
			}
		}
		return r.yield(steps...)
	}},
	{"log-add", false, func(r *recurrence, spelling, _ int) *ir.Graph {
		s := r.state(math.Inf(-1))
		top := s.max(r.x)
		return r.yield([]term{
			top.add(s.min(r.x).sub(top).exp().with(ir.OpLog1p)),
			s.sub(top).exp().add(r.x.sub(top).exp()).with(ir.OpLog).add(top),
			r.x.less(s).pick(s.add(r.x.sub(s).exp().with(ir.OpLog1p)), r.x.add(s.sub(r.x).exp().with(ir.OpLog1p))),
		}[spelling])
	}},
	{"weighted exponentials", false, func(r *recurrence, spelling, _ int) *ir.Graph {
		m, total, weighted := r.state([]float64{math.Inf(-1), -1e30, math.Inf(-1)}[spelling]), r.state(0), r.state(0)
		top := m.max(r.x)
		old, next, weight := m.sub(top).exp(), r.x.sub(top).exp(), r.y.with(ir.OpAbs)
		if spelling == 2 {
			return r.yield(top, old.with(ir.OpFMA, total, next), weight.with(ir.OpFMA, next, old.mul(weighted)))
		}
		return r.yield(top, total.mul(old).add(next), weighted.mul(old).add(next.mul(weight)))
	}},
	{"moving average", false, func(r *recurrence, spelling, k int) *ir.Graph {
		m, rate := r.state(1), math.Ldexp(1, -k)
		return r.yield([]term{
			m.mul(r.number(1 - rate)).add(r.x.mul(r.number(rate))),
			m.add(r.x.sub(m).mul(r.number(rate))),
			m.mul(r.number(1/rate - 1)).add(r.x).div(r.number(1 / rate)),
		}[spelling])
	}},
	{"gated average of averages", false, func(r *recurrence, spelling, _ int) *ir.Graph {
		first, second, gate := r.state(0), r.state(0), r.y.with(ir.OpTanh).with(ir.OpAbs).mul(r.number(0.01))
		towards := func(m, x term) term {
			return []term{m.add(gate.mul(x.sub(m))), r.number(1).sub(gate).mul(m).add(gate.mul(x)), m.sub(m.sub(x).mul(gate))}[spelling]
		}
		return r.yield(towards(first, r.x), towards(second, towards(first, r.x)))
	}},
	{"largest", true, func(r *recurrence, spelling, k int) *ir.Graph {
		var steps []term
		carried := r.x
		for range k {
			v := r.state(math.Inf(-1))
			if spelling == 2 {
				steps, carried = append(steps, v.with(ir.OpMaxNum, carried)), v.with(ir.OpMinNum, r.x)
			} else {
				steps, carried = append(steps, v.max(carried)), v.min([]term{r.x, carried}[spelling])
			}
		}
		return r.yield(steps...)
	}},
	{"least with places", true, func(r *recurrence, spelling, k int) *ir.Graph {
		var steps []term
		value, place := r.x, r.place.as(ir.I32)
		for range k {
			v, at := r.state(math.Inf(1)), r.stateOf(ir.I32, -1)
			takes := []term{r.x.less(v), value.less(v), r.x.with(ir.OpLe, v)}[spelling]
			steps = append(steps, takes.pick(value, v), takes.pick(place, at))
			value, place = takes.pick(v, value), takes.pick(at, place)
		}
		return r.yield(steps...)
	}},
}

// harms are ways to make a row hostile. Each is given an element, its place, and a place of its choice.
var harms = []func(v float64, i, at int) float64{
	func(v float64, _, _ int) float64 { return v },
	func(v float64, _, _ int) float64 { return v + 50 },
	func(v float64, _, _ int) float64 { return math.Round(v) },
	func(_ float64, _, _ int) float64 { return 0 },
	func(_ float64, _, _ int) float64 { return 3 },
	func(v float64, _, _ int) float64 { return v * 1e-12 },
	func(v float64, i, at int) float64 { return map[bool]float64{true: math.NaN(), false: v}[i == at] },
	func(v float64, i, at int) float64 { return map[bool]float64{true: math.Inf(1), false: v}[i == at] },
	func(v float64, i, at int) float64 { return map[bool]float64{true: math.Inf(-1), false: v}[i >= at] },
	func(v float64, i, _ int) float64 { return map[bool]float64{true: 1e18, false: v * 1e-18}[i == 0] },
}

// rowsFor returns arguments whose rows of x are harmed in turn. Their mean is 1, so that no sum of them cancels.
func rowsFor(random *rand.Rand, t ir.DType, length int) []*ir.Array {
	x, y := ir.NewArray(t, len(harms), length), ir.NewArray(t, len(harms), length)
	for row, harm := range harms {
		at := 1 + random.IntN(length-1)
		for i := range length {
			x.SetFloat(row*length+i, harm(1+random.NormFloat64()/4, i, at))
			y.SetFloat(row*length+i, random.NormFloat64())
		}
	}
	return []*ir.Array{x, y}
}

// near compares each element on its own, so that a large row hides nothing of a small one.
func near(got, want []*ir.Array, tolerance float64) error {
	for i := range want {
		for j := range want[i].Len() {
			g, w := got[i].Float(j), want[i].Float(j)
			if got[i].Bits(j) != want[i].Bits(j) && !(math.IsNaN(g) && math.IsNaN(w)) && !(math.Abs(g-w) < tolerance*math.Abs(w)) {
				return fmt.Errorf("row %d of result %d is %g, want %g", j, i, g, w)
			}
		}
	}
	return nil
}

func TestRecurrencesMergeHoweverSpelled(t *testing.T) {
	const length = 700
	random := rand.New(rand.NewPCG(15, 3))
	for number, kind := range recurrences {
		k, of := 2+random.IntN(8), []ir.DType{ir.F32, ir.F32, ir.F64}[number%3]
		for spelling := range spellings {
			g, args := kind.write(newRecurrence(random, of, len(harms), length), spelling, k), rowsFor(random, of, length)
			if testing.Short() && spelling != number%spellings {
				continue
			}
			t.Run(fmt.Sprint(kind.name, " ", spelling), func(t *testing.T) {
				profile := algebra.New(properties.Prelude()).Analyze(g).Stage(g.Stages[0])
				for _, property := range []properties.Property{properties.PropertyMergeable, properties.PropertyBoundedEquiv} {
					if verdict := profile.Property(property); verdict.Status != algebra.Yes {
						t.Fatal(verdict.Derivation())
					}
				}
				want, tolerance := interpret(t, g, args), map[bool]float64{false: 3e4 * of.Roundoff()}[kind.exact]
				space := spaceOf(g, machine(ir.AVX2), "1e-3")
				name := space.Start().Graph.Nodes()[0].Name
				// Each row has a tile of its own, or else one guard that fails would hide every merge.
				plan := planOf(fmt.Sprintf("rfactor %[1]s d1=48; vectorize %[1]s.pieces d2; tile %[1]s d0=1", name))
				if _, err := space.Apply(plan); err != nil {
					plan = planOf(fmt.Sprintf("rfactor %[1]s d1=48; vectorize %[1]s.pieces d0; tile %[1]s d0=1", name))
				}
				got := must(execute(t, space, plan, args, want, true))
				if err := near(got, want, tolerance); err != nil {
					t.Fatalf("%v\n%s", err, plan)
				}
				differs := false
				for i := range got {
					differs = differs || got[i].Bits(0) != want[i].Bits(0) || got[i].Bits(1) != want[i].Bits(1) || got[i].Bits(5) != want[i].Bits(5)
				}
				if !kind.exact && !differs && !strings.HasPrefix(kind.name, "moving") { // which forgets all but its last piece
					t.Error("ordinary rows have the bits of the fold as written, so the guard must have failed")
				}
				for _, drift := range []string{"exact", "reorder"} {
					if _, err := spaceOf(g, machine(ir.AVX2), drift).Apply(plan[:1]); err == nil && !kind.exact {
						t.Errorf("it is cut under %s", drift)
					}
				}
			})
		}
	}
}

// A step that is wrong in one operation is either refused, or merged as what it is.
func TestNearMissesMergeRightly(t *testing.T) {
	const length = 90
	alike := map[ir.Op]ir.Op{ir.OpAdd: ir.OpSub, ir.OpSub: ir.OpAdd, ir.OpMul: ir.OpMax, ir.OpMax: ir.OpMaxNum, ir.OpMin: ir.OpMinNum, ir.OpMaxNum: ir.OpMax, ir.OpMinNum: ir.OpMin, ir.OpLt: ir.OpLe, ir.OpLe: ir.OpLt}
	random, merged, programs := rand.New(rand.NewPCG(15, 8)), 0, 40
	if testing.Short() {
		programs = len(recurrences)
	}
	for seed := range programs {
		kind := recurrences[seed%len(recurrences)]
		g := kind.write(newRecurrence(random, ir.F64, len(harms), length), random.IntN(spellings), 2+random.IntN(5))
		var operations []*ir.Expr
		ir.Walk(func(e *ir.Expr) {
			if alike[e.Op] != 0 && e.UsesAcc() {
				operations = append(operations, e)
			}
		}, g.Stages[0].Exprs()...)
		wrong := operations[random.IntN(len(operations))]
		g.Stages[0] = g.Stages[0].Map(func(e *ir.Expr, _ ir.Bounds) *ir.Expr {
			return e.Rewrite(func(e *ir.Expr) *ir.Expr {
				if e.Key() == wrong.Key() {
					return ir.Apply(alike[e.Op], e.Args...)
				}
				return e
			})
		})
		space := spaceOf(g, machine(ir.AVX2), "1e-3")
		plan := planOf(fmt.Sprintf("rfactor %[1]s d1=11; tile %[1]s d0=1", space.Start().Graph.Nodes()[0].Name))
		if _, err := space.Apply(plan); err != nil {
			continue
		}
		merged++
		args := rowsFor(random, ir.F64, length)
		want := interpret(t, g, args)
		if err := near(must(execute(t, space, plan, args, want, true)), want, map[bool]float64{false: 1e-9}[kind.exact]); err != nil {
			t.Errorf("%v\n%s", err, g)
		}
	}
	if merged < programs/8 {
		t.Errorf("only %d of %d were merged", merged, programs)
	}
}

func TestALongRecurrenceIsCut(t *testing.T) {
	random := rand.New(rand.NewPCG(15, 4))
	for _, kind := range recurrences {
		g := kind.write(newRecurrence(random, ir.F32, 3, 1<<20), random.IntN(spellings), 3)
		space := must(realize.NewSpace(normal.Form(g), properties.Prelude(), machine(ir.AVX2), realize.Budget{}))
		if plan := must(costpolicy.Choose(space)); !uses(plan, "rfactor") || !strings.Contains(plan.String(), "vectorize "+plan[0].Names[0]+".pieces") {
			t.Errorf("%s does not run in lanes and threads:\n%s", kind.name, plan)
		}
	}
}

// The merge of this summary is true, but subtracts large squares. The guard has to see that.
func TestAMergeThatCancelsRunsAsWritten(t *testing.T) {
	const laws = `summary careless(x: float) {
  state count = 0, mean = 0, twice = 0
  step  count = count + 1, mean = mean + (x - mean) / (count + 1), twice = twice + 2 * (x - mean) * (x - (mean + (x - mean) / (count + 1)))
  merge count = left.count + right.count,
        mean = (left.mean * left.count + right.mean * right.count) / (left.count + right.count),
        twice = left.twice + right.twice + 2 * (left.count * left.mean * left.mean + right.count * right.mean * right.mean -
          (left.mean * left.count + right.mean * right.count) * (left.mean * left.count + right.mean * right.count) / (left.count + right.count))
}`
	random := rand.New(rand.NewPCG(15, 5))
	r := newRecurrence(random, ir.F32, 2, 4096)
	count, mean, twice := r.state(0), r.state(0), r.state(0)
	n, d := count.add(r.number(1)), r.x.sub(mean)
	g := r.yield(n, mean.add(d.div(n)), twice.add(r.number(2).mul(d).mul(r.x.sub(mean.add(d.div(n))))))
	space := must(realize.NewSpace(normal.Form(g), must(properties.LoadText(properties.Prelude(), "careless.laws", []byte(laws))), machine(ir.AVX2), realize.Budget{}))
	plan := planOf(fmt.Sprintf("rfactor %s d1=64", space.Start().Graph.Nodes()[0].Name))
	for centre, asWritten := range map[float64]bool{0: false, 30: true} {
		x := arrays.Generate(ir.F32, []int{2, 4096}, func() float64 { return centre + random.NormFloat64() })
		want := interpret(t, g, []*ir.Array{x, x})
		got := must(execute(t, space, plan, []*ir.Array{x, x}, want, true))
		if same := near(got, want, 0) == nil; same != asWritten || near(got, want, 1e-3) != nil {
			t.Errorf("about %g: %v", centre, near(got, want, 0))
		}
	}
}

// An average that is compared stays as written, even if a plan names the step.
func TestAMergeThatRoundsIsNotTakenBeforeAJump(t *testing.T) {
	random := rand.New(rand.NewPCG(15, 6))
	r := newRecurrence(random, ir.F32, 2, 1<<13)
	m := r.state(0)
	g := r.yield(m.add(r.x.sub(m).mul(r.number(1e-4))))
	whole := &ir.Tensor{Name: "%whole", Type: ir.F32, Shape: ir.Shape(2)}
	g.Stages = append(g.Stages, ir.NewMap(whole, ir.Apply(ir.OpFloor, ir.Read(g.Results[0].Tensor, ir.Var(0)))))
	g.Results = append(g.Results, ir.Port{Tensor: whole, Shape: whole.Shape})
	space := spaceOf(g, machine(ir.AVX2), "1e-3")
	if plan := must(costpolicy.Choose(space)); uses(plan, "rfactor") {
		t.Errorf("it is cut:\n%s", plan)
	}
	x := arrays.Random(random, ir.F32, 2, 1<<13)
	check(t, space, planOf("rfactor %s0 d1=64"), []*ir.Array{x, x}, interpret(t, g, []*ir.Array{x, x}), 0)
}
