package realize_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/lawloom/lawloom/costpolicy"
	"github.com/lawloom/lawloom/internal/driver"
	"github.com/lawloom/lawloom/internal/testkit/cases"
	"github.com/lawloom/lawloom/internal/testkit/upstream"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/arrays"
	"github.com/lawloom/lawloom/ir/mlir"
	"github.com/lawloom/lawloom/properties"
)

// A widening is how weights of 32 columns, in 2 blocks of 32, become f32. Its body makes %w of a weight %q and a scale %s.
type widening struct {
	name, stored, body string
	bits               float64 // that each weight may keep
	weight             func(*rand.Rand) any
}

func integersIn(lo, hi int) func(*rand.Rand) any {
	return func(r *rand.Rand) any { return lo + r.IntN(hi-lo+1) }
}

// anyOf returns the bits of a type's ordinary numbers, as another type holds them.
func anyOf(t, held ir.DType) func(*rand.Rand) any {
	return func(r *rand.Rand) any {
		return fmt.Sprintf("0x%0*X", held.Bits()/4, held.FromFloat(t.Float(t.FromFloat(r.NormFloat64()))))
	}
}

var widenings = []widening{
	{"i4", "i4", "%f = arith.sitofp %q : i4 to f32 %w = arith.mulf %f, %s : f32", 4, integersIn(-8, 7)},
	{"ui4 less a zero point", "i4", `%e = arith.extui %q : i4 to i32 %f = arith.uitofp %e : i32 to f32
		%d = arith.subf %f, %s : f32 %w = arith.mulf %d, %s : f32`, 4, integersIn(-8, 7)},
	{"i4 less an i4", "i4", `%z = arith.fptosi %s : f32 to i4 %e = arith.extsi %q : i4 to i32 %f = arith.extsi %z : i4 to i32
		%d = arith.subi %e, %f : i32 %w = arith.sitofp %d : i32 to f32`, 4, integersIn(-8, 7)},
	{"i8", "i8", "%f = arith.sitofp %q : i8 to f32 %w = arith.mulf %f, %s : f32", 8, integersIn(-128, 127)},
	{"ui8", "i8", "%f = arith.uitofp %q : i8 to f32 %w = arith.mulf %f, %s : f32", 8, integersIn(-128, 127)},
	{"a difference that wraps", "i8", `%c = arith.constant 100 : i8 %d = arith.subi %q, %c : i8
		%w = arith.sitofp %d : i8 to f32`, 8, integersIn(-128, 127)},
	{"high bits", "i8", `%c = arith.constant 4 : i8 %d = arith.shrui %q, %c : i8 %f = arith.uitofp %d : i8 to f16
		%w = arith.extf %f : f16 to f32`, 4, integersIn(-128, 127)},
	{"bf16", "bf16", "%w = arith.extf %q : bf16 to f32", 16, anyOf(ir.BF16, ir.BF16)},
	{"f16", "f16", "%w = arith.extf %q : f16 to f32", 16, anyOf(ir.F16, ir.F16)},
	{"f32 that was bf16", "f32", "%w = arith.negf %q : f32", 16, anyOf(ir.BF16, ir.F32)},
	{"f32 that was f16", "f32", "%w = arith.negf %q : f32", 16, anyOf(ir.F16, ir.F32)},
	{"f32", "f32", "%w = arith.negf %q : f32", 32, anyOf(ir.F32, ir.F32)},
}

func denseOf(r *rand.Rand, element func(*rand.Rand) any, shape ...int) string {
	if len(shape) == 0 {
		return fmt.Sprint(element(r))
	}
	parts := make([]string, shape[0])
	for i := range parts {
		parts[i] = denseOf(r, element, shape[1:]...)
	}
	return "[" + strings.Join(parts, ",") + "]"
}

// product multiplies some rows by the weights, which it widens in an op of their own or in the product's.
func (w widening) product(rows int, apart bool) string {
	r, widen, inner := rand.New(rand.NewPCG(1, 2)), "", "BODY"
	if apart {
		widen, inner = `%all = linalg.generic {indexing_maps = [affine_map<(n, b, k) -> (n, b, k)>, affine_map<(n, b, k) -> (n, b)>,
			affine_map<(n, b, k) -> (n, b, k)>], iterator_types = ["parallel", "parallel", "parallel"]}
			ins(%weights, %scales : tensor<32x2x32xSTORED>, tensor<32x2xf32>) outs(%room : tensor<32x2x32xf32>) {
		^bb0(%q: STORED, %s: f32, %o: f32):
			BODY
			linalg.yield %w : f32
		} -> tensor<32x2x32xf32>`, ""
	}
	operand, element, name := "%weights", w.stored, "%q"
	if apart {
		operand, element, name = "%all", "f32", "%w"
	}
	return strings.NewReplacer("STORED", w.stored, "BODY", w.body, "ROWS", fmt.Sprint(rows)).Replace(`
	func.func @main(%x: tensor<ROWSx2x32xf32>) -> tensor<ROWSx32xf32> {
		%weights = arith.constant dense<` + denseOf(r, w.weight, 32, 2, 32) + `> : tensor<32x2x32xSTORED>
		%scales = arith.constant dense<` + denseOf(r, anyOf(ir.F32, ir.F32), 32, 2) + `> : tensor<32x2xf32>
		%zeros = arith.constant dense<0.0> : tensor<ROWSx32xf32>
		%room = tensor.empty() : tensor<32x2x32xf32>
		` + widen + `
		%y = linalg.generic {indexing_maps = [affine_map<(m, n, b, k) -> (m, b, k)>, affine_map<(m, n, b, k) -> (n, b, k)>,
			affine_map<(m, n, b, k) -> (n, b)>, affine_map<(m, n, b, k) -> (m, n)>],
			iterator_types = ["parallel", "parallel", "reduction", "reduction"]}
			ins(%x, ` + operand + `, %scales : tensor<ROWSx2x32xf32>, tensor<32x2x32x` + element + `>, tensor<32x2xf32>) outs(%zeros : tensor<ROWSx32xf32>) {
		^bb0(%a: f32, ` + name + `: ` + element + `, %s: f32, %acc: f32):
			` + inner + `
			%p = arith.mulf %a, %w : f32
			%sum = arith.addf %acc, %p : f32
			linalg.yield %sum : f32
		} -> tensor<ROWSx32xf32>
		return %y : tensor<ROWSx32xf32>
	}`)
}

func TestNarrowWeightsStayNarrowAndKeepEveryBit(t *testing.T) {
	for i, w := range widenings {
		for j, rows := range []int{1, 5, 70} {
			t.Run(fmt.Sprint(w.name, " ", rows), func(t *testing.T) {
				g := graphOf(w.product(rows, (i+j)%2 == 0), "")
				args := []*ir.Array{arrays.Random(rand.New(rand.NewPCG(3, 4)), ir.F32, rows, 2, 32)}
				args[0].SetFloat(max(rows-2, 0)*65, []float64{1, math.Inf(1), math.NaN()}[j])
				want := interpret(t, g, args)
				eachISA(t, func(t *testing.T, target ir.Target) {
					target.L2 = 4 << 10 // so that these weights count as large
					space := spaceOf(g, target, "exact")
					plan := must(costpolicy.Choose(space))
					if bits := float64(cases.KeptBytes(must(space.Apply(plan)).Loops())) * 8 / (32 * 64); bits < w.bits || bits > w.bits+2.5 {
						t.Errorf("a weight keeps %v bits\n%s", bits, plan)
					}
					check(t, space, plan, args, want, 0)
				})
			})
		}
	}
}

func TestNarrowWeightsAreValidMLIR(t *testing.T) {
	upstream.SkipIfShort(t)
	options := driver.Options{Theory: properties.Prelude(), Target: machine(ir.AVX2)}
	options.Drift, options.Target.L2 = must(properties.ParseContract("exact")), 4<<10
	for i, w := range []widening{widenings[4], widenings[7]} {
		rows := []int{1, 70}[i%2]
		source, x := w.product(rows, true), arrays.Random(rand.New(rand.NewPCG(3, 4)), ir.F32, rows, 2, 32)
		text, remarks, err := driver.Rewrite(must(mlir.Parse("test.mlir", []byte(source))), "", options, driver.ToLoops)
		if err != nil || len(remarks) > 0 {
			t.Fatal(w.name, err, remarks)
		}
		if err := arrays.Compare(upstream.Run(t, string(text), "main", x), interpret(t, graphOf(source, ""), []*ir.Array{x}), 0); err != nil {
			t.Errorf("%s: %v", w.name, err)
		}
	}
}

func TestASumOfHalvesIsKeptWideUnlessExact(t *testing.T) {
	for _, half := range []ir.DType{ir.BF16, ir.F16} {
		g := graphOf(strings.ReplaceAll(`func.func @main(%a: tensor<3x5000xT>, %b: tensor<5000x20xT>, %c: tensor<3x20xT>) -> tensor<3x20xT> {
			%y = linalg.matmul ins(%a, %b : tensor<3x5000xT>, tensor<5000x20xT>) outs(%c : tensor<3x20xT>) -> tensor<3x20xT>
			return %y : tensor<3x20xT>
		}`, "T", half.String()), "")
		filled := func(x float64, shape ...int) *ir.Array {
			a := ir.NewArray(half, shape...)
			for i := range a.Len() {
				a.SetFloat(i, x)
			}
			return a
		}
		args := []*ir.Array{filled(1, 3, 5000), filled(1, 5000, 20), filled(120, 3, 20)}
		eachISA(t, func(t *testing.T, target ir.Target) {
			space := spaceOf(g, target, "reorder")
			plan := must(costpolicy.Choose(space))
			check(t, space, plan, args, []*ir.Array{filled(5120, 3, 20)}, 0)

			exact := spaceOf(g, target, "exact")
			check(t, exact, must(costpolicy.Choose(exact)), args, []*ir.Array{filled(1/half.Roundoff(), 3, 20)}, 0) // where adding 1 stops counting
			if _, err := exact.Apply(plan[:1]); err == nil || !strings.Contains(err.Error(), "contract forbids") {
				t.Errorf("%s under exact: got %v", plan[:1], err)
			}
		})
	}
}

func TestAGatherFromANarrowTableChecksItsIndex(t *testing.T) {
	g := graphOf(`func.func @main(%at: tensor<2xi64>) -> tensor<2x64xf32> {
		%codes = arith.constant dense<`+denseOf(rand.New(rand.NewPCG(1, 2)), integersIn(-8, 7), 20, 64)+`> : tensor<20x64xi4>
		%table = arith.sitofp %codes : tensor<20x64xi4> to tensor<20x64xf32>
		%rows = tensor.generate {
		^bb0(%i: index, %j: index):
			%id = tensor.extract %at[%i] : tensor<2xi64>
			%row = arith.index_cast %id : i64 to index
			%x = tensor.extract %table[%row, %j] : tensor<20x64xf32>
			tensor.yield %x : f32
		} : tensor<2x64xf32>
		return %rows : tensor<2x64xf32>
	}`, "")
	eachISA(t, func(t *testing.T, target ir.Target) {
		args := []*ir.Array{ir.NewArray(ir.I64, 2)}
		args[0].SetFloat(1, 19)
		space, want := spaceOf(g, target, "exact"), interpret(t, g, args)
		plan := must(costpolicy.Choose(space))
		if kept := cases.KeptBytes(must(space.Apply(plan)).Loops()); kept > 20*64*2/3 {
			t.Errorf("the table keeps %d bytes\n%s", kept, plan)
		}
		check(t, space, plan, args, want, 0)
		for _, row := range []float64{-1, 20} {
			args[0].SetFloat(0, row)
			if _, err := execute(t, space, plan, args, want, true); err == nil || !strings.Contains(err.Error(), "out of range") {
				t.Errorf("row %v: got %v", row, err)
			}
		}
	})
}
