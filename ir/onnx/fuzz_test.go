package onnx_test

import (
	"bytes"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/lawloom/lawloom/internal/driver"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/arrays"
	"github.com/lawloom/lawloom/ir/normal"
	"github.com/lawloom/lawloom/ir/onnx/internal/translate"
	"github.com/lawloom/lawloom/properties"
)

// FuzzRead requires that a file is refused, or gives sound graphs on which machine code agrees with the interpreter.
func FuzzRead(f *testing.F) {
	for i, s := range ours() {
		if !testing.Short() || i%8 == 0 {
			f.Add(s.model())
		}
	}
	f.Fuzz(tryModel)
}

func tryModel(t *testing.T, data []byte) {
	module, err := read(data)
	if err != nil {
		return
	}
	for _, g := range must(module.Survey("")).Graphs {
		if err := g.Verify(); err != nil {
			t.Fatal(err)
		}
		normal.Form(g)
	}
	f, err := module.Function("")
	if err != nil {
		return
	}
	rng := rand.New(rand.NewPCG(1, 2))
	args, inputs := []ir.Binding{}, []*ir.Array{}
	for _, arg := range f.Signature().Args {
		shape := slices.Clone(arg.Shape)
		for d, size := range shape {
			if size < 0 {
				shape[d] = 2
			}
		}
		if !isSmall(ir.Box(ir.Shape(shape...)...)) {
			return
		}
		a := arrays.Generate(arg.Type, shape, func() float64 { return float64(rng.IntN(3)) })
		args, inputs = append(args, ir.Binding{Shape: shape, Value: a}), append(inputs, a)
	}
	g, err := f.Graph(args)
	if err != nil || len(g.Stages) > 200 || slices.ContainsFunc(g.Stages, isLarge) {
		return
	}
	want, err := execute(t, g, inputs, driver.Options{Interpret: true})
	if err != nil || testing.Short() {
		return
	}
	got, err := execute(t, g, inputs, driver.Options{Drift: must(properties.ParseContract("exact"))})
	if err != nil {
		t.Fatal(err)
	}
	if err := arrays.Compare(got, want, 0); err != nil && !truncates(g) {
		t.Fatal(err)
	}
}

// truncates reports whether a graph converts floats to integers, which is unspecified out of range.
func truncates(g *ir.Graph) (found bool) {
	for _, s := range g.Stages {
		ir.Walk(func(e *ir.Expr) { found = found || e.Op.IsCast() && e.Args[0].Type.IsFloat() && !e.Type.IsFloat() }, s.Exprs()...)
	}
	return found
}

func isSmall(loops []ir.Loop) bool {
	points := 1.0
	for _, l := range loops {
		points *= float64(max(l.Hi.Const, 1))
	}
	return points <= 1<<14
}

func isLarge(s *ir.Stage) bool {
	return !isSmall(s.Loops) || slices.ContainsFunc(s.Statements, func(st ir.Statement) bool { return !isSmall(st.Loops) })
}

func TestMutatedModels(t *testing.T) {
	rng, all := rand.New(rand.NewPCG(1, 2)), ours()
	trials := 400
	if testing.Short() {
		trials = 100
	}
	for range trials {
		tryModel(t, mutated(rng, all[rng.IntN(len(all))].model()))
	}
}

// mutated changes some fields of a message, and keeps it well formed. Of a model, it mostly changes the graph.
func mutated(rng *rand.Rand, data []byte) []byte {
	var fields [][]byte
	for rest := data; len(rest) > 0; {
		_, _, size := protowire.ConsumeField(rest)
		if size < 0 {
			return data
		}
		fields, rest = append(fields, rest[:size]), rest[size:]
	}
	for range min(len(fields), 1+rng.IntN(2)) {
		i := rng.IntN(len(fields))
		if graph := slices.IndexFunc(fields, func(f []byte) bool { return len(f) > 40 && f[0] == 7<<3|2 }); graph >= 0 && rng.IntN(8) > 0 {
			i = graph
		}
		number, wire, size := protowire.ConsumeTag(fields[i])
		contents, _ := protowire.ConsumeBytes(fields[i][max(size, 0):])
		switch ops := translate.Supported(""); {
		case wire == protowire.VarintType:
			fields[i] = integer(number, []int{-2, -1, 0, 0, 1, 1, 2, 3, 4, 5, 6, 7, 9, 10, 11, 1 << 20, 1 << 35, math.MaxInt, math.MinInt}[rng.IntN(19)])
		case wire != protowire.BytesType || rng.IntN(12) == 0:
			fields[i] = bytes.Repeat(fields[i], 2*rng.IntN(2))
		case slices.Contains(ops, string(contents)):
			fields[i] = text(number, ops[rng.IntN(len(ops))])
		default:
			fields[i] = message(number, mutated(rng, contents))
		}
	}
	return slices.Concat(fields...)
}

func TestEveryTruncationIsRefused(t *testing.T) {
	for _, name := range []string{"Functions", "ms.MatMulNBits"} {
		data := named(name).model()
		for end := range data {
			module, err := read(data[:end])
			if err == nil {
				var f ir.Function
				if f, err = module.Function(""); err == nil {
					_, err = f.Graph(nil)
				}
			}
			if err == nil || !strings.Contains(err.Error(), "truncated") && !strings.Contains(err.Error(), "not supported") && !strings.Contains(err.Error(), "import") {
				t.Errorf("%s, cut after %d of %d bytes: %v", name, end, len(data), err)
			}
		}
	}
}
