package mlir_test

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/lawloom/lawloom/corpus"
	"github.com/lawloom/lawloom/internal/diag"
	"github.com/lawloom/lawloom/internal/testkit/cases"
	"github.com/lawloom/lawloom/internal/testkit/upstream"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/arrays"
	"github.com/lawloom/lawloom/ir/interp"
	"github.com/lawloom/lawloom/ir/mlir"
)

func parse(t testing.TB, text string) *mlir.File {
	t.Helper()
	f, err := mlir.Parse("test.mlir", []byte(text))
	if err != nil {
		t.Fatal(diag.Render(err))
	}
	return f
}

func testdata(t testing.TB, name string) string {
	t.Helper()
	text, err := os.ReadFile("testdata/" + name)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func opt(t testing.TB, text string, flags ...string) string {
	t.Helper()
	out, err := upstream.Opt(t, text, flags...)
	if err != nil {
		t.Fatal(err)
	}
	return out
}

func interpret(t testing.TB, f *mlir.File, entry string, args ...*ir.Array) ([]*ir.Array, error) {
	shapes := [][]int{}
	for _, a := range args {
		shapes = append(shapes, a.Shape)
	}
	g, err := f.Graph(entry, shapes)
	if err != nil {
		return nil, err
	}
	return interp.Run(t.Context(), g, args)
}

// agree holds each spelling of some calls to what upstream computes for text.
func agree(t *testing.T, text string, calls []upstream.Call, tolerance float64, spellings ...string) {
	t.Helper()
	if testing.Short() {
		t.Skip("upstream takes seconds to compile each spelling")
	}
	want := upstream.RunAll(t, text, calls)
	for n, spelling := range spellings {
		f := parse(t, spelling)
		for i, call := range calls {
			got, err := interpret(t, f, call.Entry, call.Args...)
			if err == nil {
				err = arrays.Compare(got, want[i], tolerance)
			}
			if err != nil {
				t.Fatalf("@%s in spelling %d: %v", call.Entry, n, err)
			}
		}
	}
}

// spellings returns a module as written, as upstream prints it with locations, and in generic form.
func spellings(t *testing.T, text string) []string {
	return []string{text, opt(t, text, "--mlir-print-debuginfo"), opt(t, text, "--mlir-print-op-generic", "--mlir-print-elementsattrs-with-hex-if-larger=1")}
}

// randomCalls calls each public function, with 3 for every dynamic size.
func randomCalls(t *testing.T, text string) (calls []upstream.Call) {
	rng := rand.New(rand.NewPCG(1, 2))
	signatures := upstream.Signatures(t, text)
	for _, name := range slices.Sorted(maps.Keys(signatures)) {
		call := upstream.Call{Entry: name}
		for _, arg := range signatures[name].Args {
			for slices.Contains(arg.Shape, -1) {
				arg.Shape[slices.Index(arg.Shape, -1)] = 3
			}
			call.Args = append(call.Args, arrays.Generate(arg.Elem, arg.Shape, func() float64 { return 20 * rng.NormFloat64() }))
		}
		if !strings.Contains(text, "private @"+name+"(") {
			calls = append(calls, call)
		}
	}
	return calls
}

func TestOpsAgreeWithUpstream(t *testing.T) {
	for _, name := range []string{"tensors.mlir", "memrefs.mlir", "addresses.mlir", "sizes.mlir"} {
		t.Run(name, func(t *testing.T) {
			text := testdata(t, name)
			agree(t, text, randomCalls(t, text), 0, spellings(t, text)...)
		})
	}
}

func TestPacksAgreeWithUpstream(t *testing.T) {
	const script = `
module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !transform.any_op {transform.readonly}) {
    %p = transform.structured.match ops{["linalg.pack"]} in %root : (!transform.any_op) -> !transform.op<"linalg.pack">
    transform.structured.lower_pack %p : (!transform.op<"linalg.pack">)
      -> (!transform.op<"tensor.pad">, !transform.op<"tensor.expand_shape">, !transform.op<"linalg.transpose">)
    %u = transform.structured.match ops{["linalg.unpack"]} in %root : (!transform.any_op) -> !transform.op<"linalg.unpack">
    transform.structured.lower_unpack %u : (!transform.op<"linalg.unpack">)
      -> (!transform.op<"tensor.empty">, !transform.op<"linalg.transpose">, !transform.op<"tensor.collapse_shape">, !transform.op<"tensor.extract_slice">)
    transform.yield
  }
}`
	text := testdata(t, "packs.mlir")
	lowered, _, _ := strings.Cut(opt(t, text+script, "--transform-interpreter"), "module attributes {transform")
	before20 := strings.NewReplacer("linalg.pack", "tensor.pack", "linalg.unpack", "tensor.unpack").Replace(text)
	agree(t, lowered+"}", randomCalls(t, text), 0, append(spellings(t, text), before20, text+script)...)
}

func TestWinogradAgreesWithUpstream(t *testing.T) {
	const script = `
module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !transform.any_op {transform.readonly}) {
    %all = transform.structured.match ops{["linalg.winograd_filter_transform", "linalg.winograd_input_transform",
      "linalg.winograd_output_transform"]} in %root : (!transform.any_op) -> !transform.any_op
    transform.foreach %all : !transform.any_op {
    ^bb0(%op: !transform.any_op):
      %loops = transform.structured.decompose_winograd_op %op : (!transform.any_op) -> !transform.any_op
    }
    transform.yield
  }
}`
	const function = `func.func @%[1]s%[2]d(%%x: tensor<%[3]sxf32>, %%y: tensor<%[4]sxf32>) -> tensor<%[4]sxf32> {
  %%0 = linalg.winograd_%[1]s_transform fmr(F_%[5]d_%[6]d) ins(%%x : tensor<%[3]sxf32>) outs(%%y : tensor<%[4]sxf32>) -> tensor<%[4]sxf32>
  return %%0 : tensor<%[4]sxf32>
}
`
	text := ""
	for i, c := range []struct {
		m, r                       int
		taps, tile, in, tiles, out string
	}{
		{2, 3, "3x3", "4x4", "6x8", "2x3", "4x6"},
		{4, 3, "3x3", "6x6", "10x6", "2x1", "8x4"},
		{2, 5, "5x5", "6x6", "8x8", "2x2", "4x4"},
		{4, 3, "3x1", "6x1", "10x2", "2x2", "8x2"},
		{2, 3, "1x3", "1x4", "1x6", "1x2", "1x4"},
	} {
		tiles := c.tile + "x" + c.tiles + "x2x3"
		text += fmt.Sprintf(function, "filter", i, "2x"+c.taps+"x3", c.tile+"x3x2", c.m, c.r)
		text += fmt.Sprintf(function, "input", i, "2x"+c.in+"x3", tiles, c.m, c.r)
		text += fmt.Sprintf(function, "output", i, tiles, "2x"+c.out+"x3", c.m, c.r)
	}
	lowered, _, _ := strings.Cut(opt(t, text+script, "--transform-interpreter"), "module attributes {transform")
	before21 := regexp.MustCompile(`fmr\(F_(.)_(.)\)`).ReplaceAllString(text, "m($1) r($2)")
	agree(t, lowered+"}", randomCalls(t, text), 1e-6, append(spellings(t, text), before21)...)
}

// Upstream cannot run these two ops, so the results are worked by hand.
func TestGatherAndScatter(t *testing.T) {
	const text = `func.func @main(%at: tensor<2x1xi32>) -> (tensor<2x2xi8>, tensor<2x2x1xi8>, tensor<2x3xi8>, tensor<2x3xi8>) {
  %table = arith.constant dense<[[1, 2, 3], [4, 5, 6]]> : tensor<2x3xi8>
  %nines = arith.constant dense<9> : tensor<2x3xi8>
  %0 = tensor.gather %table[%at] gather_dims([1]) : (tensor<2x3xi8>, tensor<2x1xi32>) -> tensor<2x2xi8>
  %1 = tensor.gather %table[%at] gather_dims([1]) unique : (tensor<2x3xi8>, tensor<2x1xi32>) -> tensor<2x2x1xi8>
  %2 = tensor.scatter %0 into %nines[%at] scatter_dims([1]) unique : (tensor<2x2xi8>, tensor<2x3xi8>, tensor<2x1xi32>) -> tensor<2x3xi8>
  %3 = tensor.scatter %1 into %nines[%at] scatter_dims([1]) unique : (tensor<2x2x1xi8>, tensor<2x3xi8>, tensor<2x1xi32>) -> tensor<2x3xi8>
  return %0, %1, %2, %3 : tensor<2x2xi8>, tensor<2x2x1xi8>, tensor<2x3xi8>, tensor<2x3xi8>
}`
	for _, spelling := range spellings(t, text) {
		at := ir.NewArray(ir.I32, 2, 1)
		at.SetBits(0, 2)
		got, err := interpret(t, parse(t, spelling), "", at)
		if err != nil {
			t.Fatal(err)
		}
		for i, want := range [][]byte{{3, 6, 1, 4}, {3, 6, 1, 4}, {1, 9, 3, 4, 9, 6}, {1, 9, 3, 4, 9, 6}} {
			if !slices.Equal(got[i].Data, want) {
				t.Errorf("result %d is %v, want %v", i, got[i].Data, want)
			}
		}
		at.SetBits(1, 3)
		if _, err := interpret(t, parse(t, spelling), "", at); err == nil || !strings.Contains(err.Error(), "range") {
			t.Errorf("got %v for column 3 of 3", err)
		}
	}
}

func TestSoftmaxAgreesWithUpstream(t *testing.T) {
	const text = `func.func @main(%x: tensor<3x4x2xf32>) -> tensor<3x4x2xf32> {
  %0 = linalg.softmax dimension(1) ins(%x : tensor<3x4x2xf32>) outs(%x : tensor<3x4x2xf32>) -> tensor<3x4x2xf32>
  return %0 : tensor<3x4x2xf32>
}`
	calls := randomCalls(t, text)
	for i, v := range []float64{math.NaN(), math.Inf(-1), math.Inf(1)} {
		calls[0].Args[0].SetFloat(8*i, v)
	}
	agree(t, text, calls, 1e-6, spellings(t, text)...)
}

// TestScalarOpsAgreeWithUpstream applies each op to every pair of some awkward values.
func TestScalarOpsAgreeWithUpstream(t *testing.T) {
	floats := []float64{math.NaN(), math.Inf(-1), -2.5, -0.75, 0, 1e-40, 0.5, 1, 2.5}
	type group struct {
		ops, operands, result string
		in                    ir.DType
		values                []float64
	}
	groups := []group{
		{"math.isnan math.isfinite", "%x : f32", "i1", ir.F32, floats},
		{"arith.cmpf:false, arith.cmpf:oeq, arith.cmpf:ogt, arith.cmpf:oge, arith.cmpf:olt, arith.cmpf:ole, arith.cmpf:one, " +
			"arith.cmpf:ord, arith.cmpf:ueq, arith.cmpf:ugt, arith.cmpf:uge, arith.cmpf:ult, arith.cmpf:ule, arith.cmpf:une, " +
			"arith.cmpf:uno, arith.cmpf:true,", "%x, %y : f32", "i1", ir.F32, floats},
		{"arith.cmpi:eq, arith.cmpi:ne, arith.cmpi:slt, arith.cmpi:sle, arith.cmpi:sgt, arith.cmpi:sge, arith.cmpi:ult, " +
			"arith.cmpi:ule, arith.cmpi:ugt, arith.cmpi:uge,", "%x, %y : i32", "i1", ir.I32, []float64{-7, 0, 3}},
		{"arith.sitofp arith.uitofp arith.bitcast", "%x : i32 to f32", "f32", ir.I32, []float64{-1 << 30, 8}},
		{"arith.extsi arith.extui", "%x : i32 to i64", "i64", ir.I32, []float64{-7, 8}},
		{"arith.index_cast arith.index_castui", "%x : i32 to index", "index", ir.I32, []float64{-7, 8}},
		{"arith.trunci", "%x : i32 to i1", "i1", ir.I32, []float64{-7, 8}},
		{"arith.fptosi arith.fptoui", "%x : f32 to i8", "i8", ir.F32, []float64{0.9, 100.5}},
		{"arith.truncf", "%x : f32 to f16", "f16", ir.F32, floats},
		{"math.fpowi", "%x, %count : f32, i32", "f32", ir.F32, floats},
	}
	for _, op := range ir.ScalarOps() {
		for in, values := range map[ir.DType][]float64{ir.F32: floats, ir.I32: {-7, -2, 1, 3, 8, 0}} {
			names := op.Spellings(in)
			if len(names) == 0 || !op.IsUniform() {
				continue
			}
			operands := strings.Join([]string{"%x", "%y", "%x"}[:op.Arity()], ", ")
			switch { // MLIR leaves these cases open
			case op == ir.OpShl || op == ir.OpShr || op == ir.OpShrU:
				operands = "%x, %count"
			case in == ir.I32 && op.Info().Divisors != nil:
				values = values[:len(values)-1]
			}
			groups = append(groups, group{names[0], operands + " : " + in.String(), in.String(), in, values})
		}
	}
	var text strings.Builder
	var calls []upstream.Call
	for _, g := range groups {
		values := ir.NewArray(g.in, len(g.values))
		for i, v := range g.values {
			values.SetFloat(i, v)
		}
		for op := range strings.FieldsSeq(g.ops) {
			name := strings.NewReplacer(".", "_", ":", "_", ",", "").Replace(op)
			calls = append(calls, upstream.Call{Entry: name, Args: []*ir.Array{values}})
			text.WriteString(strings.NewReplacer("NAME", name, "OP", strings.ReplaceAll(op, ":", " ")+" "+g.operands,
				"IN", g.in.String(), "OUT", g.result, "N", fmt.Sprint(len(g.values))).Replace(`
func.func @NAME(%v: tensor<NxIN>) -> tensor<NxNxOUT> {
  %count = arith.constant 3 : i32
  %e = tensor.empty() : tensor<NxNxOUT>
  %0 = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i)>, affine_map<(i, j) -> (j)>, affine_map<(i, j) -> (i, j)>],
      iterator_types = ["parallel", "parallel"]} ins(%v, %v : tensor<NxIN>, tensor<NxIN>) outs(%e : tensor<NxNxOUT>) {
  ^bb0(%x: IN, %y: IN, %old: OUT):
    %r = OP
    linalg.yield %r : OUT
  } -> tensor<NxNxOUT>
  return %0 : tensor<NxNxOUT>
}`))
		}
	}
	agree(t, text.String(), calls, 1e-6, spellings(t, text.String())...)
}

func TestApplyScaleAgreesWithUpstream(t *testing.T) {
	const text = `func.func @main(%x: i32, %m: i32, %shift: i8) -> (i32, i32) {
  %0 = tosa.apply_scale %x, %m, %shift {rounding_mode = SINGLE_ROUND} : (i32, i32, i8) -> i32
  %1 = tosa.apply_scale %x, %m, %shift {rounding_mode = DOUBLE_ROUND} : (i32, i32, i8) -> i32
  return %0, %1 : i32, i32
}`
	rng := rand.New(rand.NewPCG(3, 4))
	scalar := func(t ir.DType, v int) *ir.Array {
		return arrays.Generate(t, nil, func() float64 { return float64(v) })
	}
	var calls []upstream.Call
	for range 30 {
		calls = append(calls, upstream.Call{Entry: "main", Args: []*ir.Array{
			scalar(ir.I32, rng.IntN(2000)-1000), scalar(ir.I32, rng.IntN(1<<31)), scalar(ir.I8, 29+rng.IntN(6)),
		}})
	}
	agree(t, opt(t, text, "--tosa-to-arith=include-apply-rescale"), calls, 0, spellings(t, text)...)
}

func TestRandomProgramsMeanTheSameInGenericForm(t *testing.T) {
	var text strings.Builder
	var programs []corpus.Program
	for seed := range uint64(60) {
		programs = append(programs, corpus.Random(seed))
		text.WriteString(programs[seed].Text)
	}
	generic := parse(t, opt(t, text.String(), "--mlir-print-op-generic"))
	for _, p := range programs {
		want, customErr := interpret(t, parse(t, p.Text), "", p.Args...)
		got, genericErr := interpret(t, generic, p.Entry, p.Args...)
		if err := errors.Join(customErr, genericErr, arrays.Compare(got, want, 0)); err != nil {
			t.Errorf("@%s: %v", p.Entry, err)
		}
	}
}

func TestBufferizedPitfalls(t *testing.T) {
	all := cases.Pitfalls(t)
	texts := make([]string, len(all))
	for i, c := range all {
		texts[i] = strings.ReplaceAll(c.Text, "memref.dealloc", "//") // the pipeline adds its own
	}
	f := parse(t, opt(t, strings.Join(texts, "\n// -----\n"), "--split-input-file", "--convert-elementwise-to-linalg",
		"--one-shot-bufferize=bufferize-function-boundaries", "--buffer-deallocation-pipeline", "--expand-strided-metadata"))
	for i, c := range all {
		part, err := f.Part(i + 1)
		if err != nil {
			t.Fatal(err)
		}
		checkCase(t, part, c)
	}
}

func checkCase(t *testing.T, f *mlir.File, c cases.Case) {
	got, err := interpret(t, f, "main", c.Args...)
	if err == nil {
		err = arrays.Compare(got, c.Want, c.Tolerance)
	}
	if err != nil {
		t.Errorf("%s: %v", c.Name, err)
	}
}

func TestPitfalls(t *testing.T) {
	for _, c := range cases.Pitfalls(t) {
		checkCase(t, parse(t, c.Text), c)
	}
}
