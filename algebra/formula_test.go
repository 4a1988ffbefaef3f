package algebra_test

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"math"
	"math/rand/v2"
	"strconv"
	"testing"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/normal"
)

// A speller turns a formula in Go's syntax into a graph. In it x and y are
// matrices, c is a value for each row, and sum, mean, prod, top and bottom
// reduce each row. Given a source of chance, it picks among equivalent spellings.
type speller struct {
	graph  *ir.Graph
	t      ir.DType
	extent ir.Affine
	random *rand.Rand
	known  map[string]*ir.Expr
}

const rows = 2

// spell returns the normal form of a formula over rows of n elements.
func spell(t testing.TB, formula string, of ir.DType, n ir.Affine, random *rand.Rand) *ir.Graph {
	t.Helper()
	tree, err := parser.ParseExpr(formula)
	if err != nil {
		t.Fatal(err)
	}
	s := &speller{&ir.Graph{}, of, n, random, map[string]*ir.Expr{}}
	for _, name := range []string{"x", "y", "c"} {
		shape := []ir.Affine{ir.Fixed(rows), n}
		if name == "c" {
			shape = shape[:1]
		}
		tensor := &ir.Tensor{Name: name, Type: of, Shape: shape}
		s.graph.Args, s.known[name] = append(s.graph.Args, ir.Port{Tensor: tensor, Shape: shape}), ir.Read(tensor, ir.Vars(len(shape))...)
	}
	result := s.store(s.expr(tree)).Tensor
	s.graph.Results = []ir.Port{{Tensor: result, Shape: result.Shape}}
	return normal.Form(s.graph)
}

// pick returns a number below n: 0, the plain spelling, if there is no chance.
func (s *speller) pick(n int) int {
	if s.random == nil {
		return 0
	}
	return s.random.IntN(n)
}

func (s *speller) number(v float64) *ir.Expr { return ir.Number(s.t, v) }

func (s *speller) tensor(t ir.DType, rank int) *ir.Tensor {
	return &ir.Tensor{Name: fmt.Sprintf("t%d", len(s.graph.Stages)), Type: t, Shape: []ir.Affine{ir.Fixed(rows), s.extent}[:rank]}
}

// store gives a value a stage of its own.
func (s *speller) store(e *ir.Expr) *ir.Expr {
	t := s.tensor(e.Type, 1+int(e.Loops()>>1))
	s.graph.Stages = append(s.graph.Stages, ir.NewMap(t, e))
	return ir.Read(t, ir.Vars(len(t.Shape))...)
}

func (s *speller) expr(tree ast.Expr) *ir.Expr {
	text := types.ExprString(tree)
	if s.known[text] == nil {
		if s.known[text] = s.translate(tree); s.known[text].Loops() != 0 && s.pick(2) == 1 {
			s.known[text] = s.store(s.known[text])
		}
	}
	return s.known[text]
}

func (s *speller) translate(tree ast.Expr) *ir.Expr {
	switch tree := tree.(type) {
	case *ast.ParenExpr:
		return s.expr(tree.X)
	case *ast.BasicLit:
		v, _ := strconv.ParseFloat(tree.Value, 64)
		return s.number(v)
	case *ast.UnaryExpr:
		return ir.Apply(ir.OpNeg, s.expr(tree.X))
	case *ast.BinaryExpr:
		return s.binary(tree.Op, s.expr(tree.X), s.expr(tree.Y))
	case *ast.CallExpr:
		var args []*ir.Expr
		for _, arg := range tree.Args {
			args = append(args, s.expr(arg))
		}
		return s.call(types.ExprString(tree.Fun), args)
	}
	panic("no such formula: " + types.ExprString(tree))
}

func (s *speller) binary(symbol token.Token, a, b *ir.Expr) *ir.Expr {
	op := map[token.Token]ir.Op{token.ADD: ir.OpAdd, token.SUB: ir.OpSub, token.MUL: ir.OpMul, token.QUO: ir.OpDiv, token.LSS: ir.OpLt}[symbol]
	a, b = ir.Cast(ir.OpConvert, max(a.Type, b.Type), a), ir.Cast(ir.OpConvert, max(a.Type, b.Type), b)
	switch way := s.pick(3); {
	case way == 0:
	case op == ir.OpMul && a == b && way == 1:
		return ir.Apply(ir.OpPowI, a, ir.Number(ir.I32, 2))
	case op == ir.OpMul && a == b:
		return ir.Apply(ir.OpPow, a, s.number(2))
	case op == ir.OpAdd || op == ir.OpMul:
		a, b = b, a
	case op == ir.OpSub && way == 1:
		op, b = ir.OpAdd, ir.Apply(ir.OpNeg, b)
	case op == ir.OpSub:
		return ir.Apply(ir.OpNeg, ir.Apply(op, b, a))
	case op == ir.OpDiv:
		op, b = ir.OpMul, ir.Apply(op, ir.Number(b.Type, 1), b)
	}
	return ir.Apply(op, a, b)
}

func (s *speller) call(name string, args []*ir.Expr) *ir.Expr {
	x, count := args[0], ir.Cast(ir.OpConvert, s.t, ir.IndexValue(s.extent))
	if s.extent.IsFixed() {
		count = s.number(float64(s.extent.Const))
	}
	switch name {
	case "nan_to_zero":
		return ir.Apply(ir.OpSelect, ir.Apply(ir.OpNot, ir.Apply(ir.OpEq, x, x)), s.number(0), x)
	case "sum":
		return s.fold(ir.OpAdd, x, s.number(0))
	case "from_c":
		return s.fold(ir.OpAdd, x, s.known["c"])
	case "prod":
		return s.fold(ir.OpMul, x, s.number(1))
	case "mean":
		if s.pick(3) == 1 {
			return s.fold(ir.OpAdd, ir.Apply(ir.OpDiv, x, count), s.number(0))
		}
		return s.binary(token.QUO, s.fold(ir.OpAdd, x, s.number(0)), count)
	case "top":
		return s.extreme(ir.OpMax, ir.OpMaxNum, x, -1)
	case "bottom":
		return s.extreme(ir.OpMin, ir.OpMinNum, x, 1)
	case "half":
		return ir.Cast(ir.OpConvert, x.Type, ir.Cast(ir.OpConvert, ir.BF16, x))
	case "wide":
		return ir.Cast(ir.OpConvert, ir.F64, x)
	case "narrow":
		return ir.Cast(ir.OpConvert, s.t, x)
	case "choose":
		name = "select"
	case "exp":
		if s.pick(3) == 1 {
			return ir.Apply(ir.OpExp2, ir.Apply(ir.OpMul, x, s.number(math.Log2E)))
		}
	}
	for _, op := range ir.ScalarOps() {
		if op.String() == name {
			return ir.Apply(op, args...)
		}
	}
	panic("no such function: " + name)
}

func (s *speller) extreme(op, ignoringNaN ir.Op, x *ir.Expr, far int) *ir.Expr {
	if !s.t.IsFloat() {
		return s.fold(op, x, s.number(float64(far)*1e9))
	}
	way := s.pick(4)
	start := []float64{math.Inf(far), float64(far) * math.MaxFloat32, math.Inf(far), math.NaN()}[way]
	return s.fold([]ir.Op{op, ignoringNaN}[way/2], x, s.number(start))
}

func (s *speller) fold(op ir.Op, x, init *ir.Expr) *ir.Expr {
	t, acc := s.tensor(x.Type, 1), ir.Acc(x.Type, 0)
	step := ir.Apply(op, acc, x)
	switch way := s.pick(3); {
	case way == 1:
		step = ir.Apply(op, x, acc)
	case way == 2 && op == ir.OpAdd:
		step = ir.Apply(ir.OpSub, acc, ir.Apply(ir.OpNeg, x))
	}
	s.graph.Stages = append(s.graph.Stages, &ir.Stage{
		Loops:   ir.Box(ir.Fixed(rows), s.extent),
		Outputs: []ir.Output{{Tensor: t, Index: ir.Vars(1), Value: step, Init: ir.Cast(ir.OpConvert, x.Type, init)}},
	})
	return ir.Read(t, ir.Var(0))
}
