package translate

import (
	"slices"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/build"
	"github.com/lawloom/lawloom/ir/mlir/syntax"
	"github.com/lawloom/lawloom/ir/poly"
)

// needIndex notes what a constant index needs of an array's sizes.
func needIndex(tr *translator, array value, index []*ir.Expr) {
	for dim, e := range index {
		if a, ok := build.AffineOf(e); ok && a.IsFixed() {
			tr.sizes.Need(shapeOf(array)[dim], a.Const+1)
		}
	}
}

// LeastShapes returns the shapes of a function's arguments with each size of -1
// as small as its loops allow. A size stays -1 if they do not decide it.
func LeastShapes(ops []*syntax.Op, function *syntax.Op, shapes [][]int) (least [][]int, err error) {
	tr := newTranslator(newProgram(ops), Name(function), true)
	tr.op.Op, tr.env.calls = function, []*syntax.Op{function}
	var args []value
	if failure := build.Catch(func() { args = tr.arguments(function, shapes) }); failure != nil {
		return nil, failure
	}
	block, used := function.Regions[0][0], map[*syntax.Value]bool{}
	for i, arg := range block.Args {
		tr.env.values[arg] = args[i]
	}
	for _, op := range block.Ops {
		if failure := build.Catch(func() { tr.step(op) }); failure != nil {
			return nil, failure
		}
		for inner := range op.Tree {
			for _, v := range inner.Operands {
				used[v] = true
			}
		}
	}
	least = slices.Clone(shapes)
	for i, arg := range block.Args {
		least[i] = slices.Clone(shapes[i])
		for dim, size := range tr.sizes.ResolveAll(shapeOf(args[i])) {
			if shapes[i][dim] >= 0 || len(size.Terms) != 1 || !slices.ContainsFunc(tr.graph.Stages, (*ir.Stage).IsNest) {
				continue
			}
			if n := tr.sizes.Least(size.Terms[0].ID); n > 0 && n < poly.Unbounded || !used[arg] {
				least[i][dim] = max(n, 1)
			}
		}
	}
	return least, nil
}

// Bounding reports for each argument of a function whether it is an integer from
// which a loop's bound, an affine condition or the place of a store in a loop is computed.
func Bounding(ops []*syntax.Op, function *syntax.Op) []bool {
	return newProgram(ops).bounding(function, map[*syntax.Op][]bool{})
}

func (p *program) bounding(function *syntax.Op, known map[*syntax.Op][]bool) []bool {
	args := function.Regions[0][0].Args
	if known[function] != nil {
		return known[function]
	}
	known[function] = make([]bool, len(args))
	ops, marked, looped := slices.Collect(function.Tree), map[*syntax.Value]bool{}, 0
	inLoop, owners := make([]bool, len(ops)), map[*syntax.Op]*syntax.Op{}
	for i, op := range ops {
		for _, block := range slices.Concat(op.Regions...) {
			if op.Name == "scf.if" && len(block.Ops) > 0 {
				owners[block.Ops[len(block.Ops)-1]] = op
			}
		}
		if inLoop[i] = op.Span.Start < looped; op.IsLoop() || op.Name == "scf.while" {
			inLoop[i], looped = true, max(looped, op.Span.End)
		}
	}
	for i, op := range slices.Backward(ops) {
		for _, v := range p.boundingOperands(function, op, inLoop[i], marked, known) {
			marked[v] = true
		}
		if owner := owners[op]; owner != nil {
			for k, v := range op.Operands[:min(len(op.Operands), len(owner.Results))] {
				marked[v] = marked[v] || marked[owner.Results[k]]
			}
		}
	}
	for i, arg := range args {
		t, scalar := arg.Type.DType()
		known[function][i] = marked[arg] && scalar && !t.IsFloat() && t != ir.I1
	}
	return known[function]
}

// followsFromOperands reports whether an op's results, or their sizes, are known once its operands are.
func followsFromOperands(op *syntax.Op) bool {
	return isScalarOp(op.Name) || op.Dialect() == "affine" && op.Name != "affine.load" ||
		slices.Contains([]string{"scf.if", "memref.dim", "memref.alloc", "memref.alloca"}, op.Name)
}

// boundingOperands returns the operands of an op that must be affine, given the values that must.
func (p *program) boundingOperands(function, op *syntax.Op, inLoop bool, marked map[*syntax.Value]bool, known map[*syntax.Op][]bool) (operands []*syntax.Value) {
	from := func(first int) []*syntax.Value { return op.Operands[min(first, len(op.Operands)):] }
	switch callee := p.symbols[symbol{p.parents[function], op.Attrs.Word("callee")}]; {
	case op.Name == "func.call" && callee != nil && hasBody(callee):
		for i, bounds := range p.bounding(callee, known) {
			if bounds && i < len(op.Operands) {
				operands = append(operands, op.Operands[i])
			}
		}
	case op.Name == "affine.if", inLoop && slices.Contains([]string{"affine.load", "affine.parallel", "memref.subview"}, op.Name):
		return op.Operands
	case inLoop && op.IsLoop(): // each of its results has an initial value
		return op.Operands[:max(len(op.Operands)-len(op.Results), 0)]
	case inLoop && (op.Name == "affine.store" || op.Name == "memref.store"):
		return from(2)
	case followsFromOperands(op) && slices.ContainsFunc(op.Results, func(v *syntax.Value) bool { return marked[v] }):
		return op.Operands
	}
	return operands
}
