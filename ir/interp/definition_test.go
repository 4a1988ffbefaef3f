package interp_test

import (
	"bytes"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/lawloom/lawloom/internal/testkit/cases"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/arrays"
	"github.com/lawloom/lawloom/ir/internal/random"
	"github.com/lawloom/lawloom/ir/interp"
	"github.com/lawloom/lawloom/ir/mlir"
)

// A plodder follows the definition of a stage to the letter, one point at a time.
type plodder map[*ir.Tensor]*ir.Array

func (p plodder) locate(t *ir.Tensor, index func(d int) int) (a *ir.Array, at int) {
	for d, size := range t.Shape {
		at = at*size.Const + index(d)
	}
	if t.Data != nil {
		return t.Data, at % t.Data.Len()
	}
	return p[t], at
}

func (p plodder) value(e *ir.Expr, s *ir.Stage, point []int) uint64 {
	switch e.Op {
	case ir.OpConst:
		return e.Bits
	case ir.OpIndex:
		return uint64(e.Index[0].Eval(point))
	case ir.OpRead:
		a, at := p.locate(e.Tensor, func(d int) int { return e.Index[d].Eval(point) })
		return a.Bits(at)
	case ir.OpGather:
		a, at := p.locate(e.Tensor, func(d int) int { return int(p.value(e.Args[d], s, point)) })
		return a.Bits(at)
	case ir.OpAcc:
		return p.value(ir.Read(s.Outputs[e.Bits].Tensor, s.Outputs[e.Bits].Index...), s, point)
	case ir.OpGuard:
		if slices.ContainsFunc(e.Index, func(a ir.Affine) bool { return a.Eval(point) < 0 }) {
			return p.value(e.Args[1], s, point)
		}
		return p.value(e.Args[0], s, point)
	default:
		var args []uint64
		for _, arg := range e.Args {
			args = append(args, p.value(arg, s, point))
		}
		return interp.Apply(e.Op, e.Type, e.Args[0].Type, args...)
	}
}

func (p plodder) visit(s *ir.Stage, point []int) {
	if len(point) < len(s.Loops) {
		l := s.Loops[len(point)]
		for v := l.Lo.Eval(point); v < l.Hi.Eval(point); v++ {
			p.visit(s, append(point, v))
		}
		return
	}
	var values []uint64
	for _, out := range s.Outputs {
		values = append(values, p.value(out.Value, s, point))
	}
	for i, out := range s.Outputs {
		a, at := p.locate(out.Tensor, func(d int) int { return out.Index[d].Eval(point) })
		a.SetBits(at, values[i])
	}
}

func (p plodder) run(s *ir.Stage) {
	for _, out := range s.Outputs {
		sizes, _ := out.Tensor.Sizes()
		if p[out.Tensor] = ir.NewArray(out.Tensor.Type, sizes...); out.Init != nil {
			p.visit(ir.NewMap(out.Tensor, out.Init), nil)
		}
	}
	p.visit(s, nil)
}

func TestRowsFollowTheDefinition(t *testing.T) {
	for seed := range uint64(400) {
		g, args := random.Graph(rand.New(rand.NewPCG(seed, 2)), 8)
		got, err := interp.Run(t.Context(), g, args)
		if err != nil {
			t.Fatalf("%v\n%s", err, g)
		}
		p := plodder{}
		for i, port := range g.Args {
			p[port.Tensor] = args[i]
		}
		for _, s := range g.Stages {
			p.run(s)
		}
		for i, port := range g.Results {
			if !bytes.Equal(got[i].Data, p[port.Tensor].Data) {
				t.Fatalf("seed %d: %s differs\n%s", seed, port.Tensor, g)
			}
		}
	}
}

// awkward returns special values, values with few digits, which give ties, and any bits at all.
func awkward(rng *rand.Rand, t ir.DType) uint64 {
	switch kind := rng.IntN(4); {
	case kind == 0 || !t.IsFloat():
		return t.FromInt(int64(rng.Uint64()))
	case kind == 1:
		return t.FromFloat([]float64{0, math.Copysign(0, -1), 1, math.Inf(1), math.Inf(-1), math.NaN(), t.Float(1)}[rng.IntN(7)])
	}
	return t.FromFloat(math.Ldexp(float64(rng.IntN(1<<14)-1<<13), -rng.IntN(1+rng.IntN(80))))
}

func TestRowsAgreeWithApply(t *testing.T) {
	const n = 20000
	rng := rand.New(rand.NewPCG(3, 4))
	for _, dtype := range []ir.DType{ir.F32, ir.F64} {
		var reads []*ir.Expr
		for _, name := range []string{"a", "b", "c"} {
			x := constant(name, dtype, make([]float64, n), n)
			for i := range n {
				x.Data.SetBits(i, awkward(rng, dtype))
			}
			reads = append(reads, ir.Read(x, d0))
		}
		for _, op := range []ir.Op{ir.OpAdd, ir.OpSub, ir.OpMul, ir.OpDiv, ir.OpFMA, ir.OpMax, ir.OpLt} {
			e := ir.Apply(op, reads[:op.Arity()]...)
			s := ir.NewMap(tensor("out", e.Type, n), e)
			got, err := interp.Run(t.Context(), graphOf(s), nil)
			if err != nil {
				t.Fatal(err)
			}
			p := plodder{}
			p.run(s)
			if err := arrays.Compare(got, []*ir.Array{p[s.Outputs[0].Tensor]}, 0); err != nil {
				t.Errorf("%s of %s: %v", op, dtype, err)
			}
		}
	}
}

func TestCases(t *testing.T) {
	for _, c := range cases.All(t) {
		t.Run(c.Name, func(t *testing.T) {
			file, err := mlir.Parse(c.Name, []byte(c.Text))
			if err != nil {
				t.Fatal(err)
			}
			var shapes [][]int
			for _, arg := range c.Args {
				shapes = append(shapes, arg.Shape)
			}
			g, err := file.Graph("", shapes)
			if err != nil {
				t.Fatal(err)
			}
			got, err := interp.Run(t.Context(), g, c.Args)
			if err == nil {
				err = arrays.Compare(got, c.Want, c.Tolerance)
			}
			if err != nil {
				t.Error(err)
			}
		})
	}
}
