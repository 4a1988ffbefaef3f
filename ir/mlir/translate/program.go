package translate

import (
	"slices"
	"strings"

	"github.com/lawloom/lawloom/internal/diag"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/mlir/planar"
	"github.com/lawloom/lawloom/ir/mlir/syntax"
)

// A program is what the translators of one part of a file share.
type program struct {
	rules     map[string]rule
	functions []*syntax.Op // those with a body, in order
	parents   map[*syntax.Op]*syntax.Op
	symbols   map[symbol]*syntax.Op

	seen    map[*syntax.Op]bool // the ops that have their stage or their reason
	entered map[*syntax.Op]bool // the functions that have been called
	inlined int

	hasBuffers bool // whether a global is a memref
	isExcerpt  bool // whether other code may have run before
}

// A symbol is a name inside a module.
type symbol struct {
	module *syntax.Op
	name   string
}

func newProgram(ops []*syntax.Op) *program {
	p := &program{
		rules: newRules(), parents: map[*syntax.Op]*syntax.Op{}, symbols: map[symbol]*syntax.Op{},
		seen: map[*syntax.Op]bool{}, entered: map[*syntax.Op]bool{},
	}
	for _, op := range ops {
		p.declare(op, nil)
	}
	return p
}

func (p *program) declare(op, parent *syntax.Op) {
	if name := Name(op); name != "" {
		p.symbols[symbol{parent, name}], p.parents[op] = op, parent
	}
	if p.hasBuffers = p.hasBuffers || op.Name == "memref.global"; op.Name != "func.func" {
		for child := range op.Children {
			p.declare(child, op)
		}
	} else if hasBody(op) {
		p.functions = append(p.functions, op)
	}
}

func hasBody(op *syntax.Op) bool { return len(op.Regions) > 0 && len(op.Regions[0]) > 0 }

// Name returns the name of a function or a global.
func Name(op *syntax.Op) string { return op.Attrs.Word("sym_name") }

// Functions returns the functions among and inside ops that have a body.
func Functions(ops []*syntax.Op) []*syntax.Op { return newProgram(ops).functions }

// Strict returns the graph of a function that is among or inside ops. The
// shapes, unless nil, are those of its arguments.
func Strict(ops []*syntax.Op, function *syntax.Op, shapes [][]int) (g *ir.Graph, err error) {
	g, err = strictly(ops, function, shapes, func(tr *translator) *ir.Graph { return tr.entry(function, shapes, resultsOrArgs) })
	if err != nil {
		return nil, err
	}
	signature := function.Attrs.Get("function_type").(*syntax.Type)
	types := resultsOrArgs(each(function.Regions[0][0].Args, func(v *syntax.Value) *syntax.Type { return v.Type }), signature.Results)
	for i, t := range types {
		g.Results[i].Unsigned = strings.HasPrefix(t.Element().Name, "ui")
	}
	return g, nil
}

func resultsOrArgs[T any](args, results []T) []T {
	if len(results) == 0 {
		return args
	}
	return results
}

// entry returns the graph of a function, whose results are those that yield picks.
func (tr *translator) entry(function *syntax.Op, shapes [][]int, yield func(args, results []value) []value) *ir.Graph {
	tr.op.Op = function
	block := tr.op.block(function, 0)
	args := tr.arguments(function, shapes)
	tr.sizes.KeepStatic()
	results := yield(args, tr.invoke(function, args))
	tr.op.Op = block.Ops[len(block.Ops)-1]
	return tr.finishWithState(results)
}

// arguments returns the values of a function's arguments. A size of -1 is a symbol.
func (tr *translator) arguments(function *syntax.Op, shapes [][]int) []value {
	block := tr.op.block(function, 0)
	if shapes != nil && len(shapes) != len(block.Args) {
		tr.fail("@%s takes %d arguments, not %d", Name(function), len(block.Args), len(shapes))
	}
	args := make([]value, len(block.Args))
	for i, arg := range block.Args {
		switch t, scalar := arg.Type.DType(); {
		case shapes == nil:
			args[i] = tr.unknown(arg.Name, arg.Type, nil)
		case scalar && !t.IsFloat() && len(shapes[i]) == 1:
			tr.unknown(arg.Name, arg.Type, nil)
			args[i] = ir.Const(t, t.FromInt(int64(shapes[i][0])))
		case !fits(shapes[i], arg.Type):
			panic(diag.Errorf(arg.Span, "arg%d has shape %v, but @%s takes %s", i, shapes[i], Name(function), arg.Type))
		case tr.opened != nil:
			args[i] = tr.unknown(arg.Name, arg.Type, tr.opened[i])
		default:
			args[i] = tr.unknown(arg.Name, arg.Type, each(shapes[i], func(size int) ir.Affine {
				if size < 0 {
					return tr.graph.Symbol()
				}
				return ir.Fixed(size)
			}))
		}
	}
	return args
}

func fits(shape []int, t *syntax.Type) bool {
	return t.Unranked || slices.EqualFunc(shape, t.Shape, func(have, want int) bool { return have == want || want == syntax.Dynamic })
}

// invoke translates the body of a function, in a scope of its own.
func (tr *translator) invoke(function *syntax.Op, args []value) []value {
	if slices.Contains(tr.env.calls, function) {
		tr.fail("@%s is recursive, which is not supported", Name(function))
	}
	if len(tr.env.calls) > syntax.MaxNesting {
		tr.fail("calls nest deeper than the limit of %d", syntax.MaxNesting)
	}
	block := tr.op.block(function, 0)
	if tr.entered[function] {
		for range function.Tree {
			if tr.inlined++; tr.inlined > maxInlined {
				tr.fail("following calls adds more than the limit of %d ops", maxInlined)
			}
		}
	}
	tr.entered[function] = true
	caller := tr.env.enter(function)
	results := tr.run(block, args, "func.return")
	tr.env.unwind(caller)
	tr.seen[function] = true

	tr.op.Op = block.Ops[len(block.Ops)-1]
	types := as[*syntax.Type](tr.op, "function_type", function.Attrs.Get("function_type")).Results
	if len(results) != len(types) {
		tr.fail("@%s has %d results, not %d", Name(function), len(types), len(results))
	}
	for i, t := range types {
		tr.conform(results[i], t)
	}
	return results
}

// declaration returns the function or global that an attribute of the op names.
func (tr *translator) declaration(name string) *syntax.Op {
	op := tr.symbols[symbol{tr.parents[tr.env.function()], name}]
	if op == nil {
		tr.fail("@%s is not defined", name)
	}
	return op
}

func funcCall(tr *translator) []value {
	callee := tr.declaration(tr.op.Attrs.Word("callee"))
	if callee.Name != "func.func" || !hasBody(callee) {
		tr.fail("@%s is not a function with a body", Name(callee))
	}
	return tr.invoke(callee, tr.operands(0))
}

// conversions say how to reach Linalg from the dialects that front ends emit.
var conversions = map[string]string{
	"tosa":      "mlir-opt --pass-pipeline='builtin.module(func.func(tosa-to-linalg-named,tosa-to-linalg,tosa-to-arith,tosa-to-tensor))'",
	"stablehlo": "stablehlo-opt --stablehlo-legalize-to-linalg",
	"chlo":      "stablehlo-opt --chlo-legalize-to-stablehlo --stablehlo-legalize-to-linalg",
	"vhlo":      "stablehlo-opt --vhlo-to-version=target=current --vhlo-legalize-to-stablehlo --stablehlo-legalize-to-linalg",
	"tt":        "triton-shared-opt --triton-to-linalg",
	"tf":        "tf-opt --tf-to-hlo-pipeline | mlir-hlo-opt --hlo-legalize-to-linalg",
	"tfl":       "give the model as ONNX: python -m tf2onnx.convert --tflite model.tflite --output model.onnx",
	"onnx":      "give the .onnx file that it was imported from",
	"mhlo":      "mlir-hlo-opt --hlo-legalize-to-linalg",
	"torch":     "torch-mlir-opt --torch-backend-to-linalg-on-tensors-backend-pipeline",
}

func advice(command string) string {
	if strings.HasPrefix(command, "give ") {
		return command
	}
	return "convert it to Linalg first: " + command
}

func (o decoder) unsupported() *diag.Diagnostic {
	if o.Attrs.Get(planar.Refused) != nil {
		return o.Errorf("this op is not supported on complex numbers")
	}
	d := o.Errorf("this op is not supported")
	if command := conversions[o.Dialect()]; command != "" {
		return d.WithHint("%s", advice(command))
	}
	return d
}

// Unconverted returns an error that says how to convert ops, if they hold a
// front end's dialect and no Linalg.
func Unconverted(ops []*syntax.Op) error {
	if slices.ContainsFunc(ops, holdsLinalg) {
		return nil
	}
	for _, top := range ops {
		for op := range top.Tree {
			if command := conversions[op.Dialect()]; command != "" && !isScalarOp(op.Name) {
				return diag.Errorf(op.NameSpan, "this program is in the %s dialect and has no Linalg op", op.Dialect()).
					WithHint("%s", advice(command))
			}
		}
	}
	return nil
}
