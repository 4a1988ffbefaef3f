package driver_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/lawloom/lawloom/classify"
	"github.com/lawloom/lawloom/internal/diag"
	"github.com/lawloom/lawloom/internal/driver"
	"github.com/lawloom/lawloom/internal/ram"
	"github.com/lawloom/lawloom/internal/testkit/tinyonnx"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/build"
	"github.com/lawloom/lawloom/ir/mlir"
	"github.com/lawloom/lawloom/properties"
)

// halver is a module in a format of its own: one named node, with a weight inside and a named size.
type halver struct{}

var halverListing = &diag.File{Name: "halver", Text: "y = Mul(x, half)\n"}

func (halver) Source() ir.Source {
	return ir.Source{Op: "Mul", Name: "/scale/Mul", Span: halverListing.Span(0, 16)}
}

func (h halver) Errorf(format string, args ...any) *diag.Diagnostic {
	return diag.Errorf(h.Source().Span, format, args...)
}

func (h halver) Function(string) (ir.Function, error) { return h, nil }

func (h halver) Survey(string) (*ir.Survey, error) {
	g, err := h.Graph(nil)
	return &ir.Survey{Graphs: []*ir.Graph{g}}, err
}

func (halver) Signature() ir.Signature {
	vector := func(name string) []ir.Parameter {
		return []ir.Parameter{{Name: name, Type: ir.F32, Shape: []int{-1}, SizeNames: []string{"batch"}}}
	}
	return ir.Signature{Name: "main", Args: vector("x"), Results: vector("y")}
}

func (h halver) Graph(args []ir.Binding) (*ir.Graph, error) {
	b := build.New("main", h, args == nil)
	shape := []ir.Affine{b.Symbol()}
	x, half := b.Argument(b.NewTensor("x", ir.F32, shape)), b.NewTensor("half", ir.F32, nil)
	half.Data = ir.NewArray(ir.F32)
	half.Data.SetFloat(0, 0.5)
	y := b.Define("y", shape, ir.Apply(ir.OpMul, ir.Read(x, ir.Var(0)), ir.Read(half)))
	b.Last().Sources[0].Part = false
	b.Results = []ir.Port{{Tensor: y, Shape: shape}}
	if args != nil {
		b.SameShape(shape, ir.Shape(args[0].Shape...))
	}
	return b.Finish(), nil
}

func TestAnotherFormatNeedsOnlyItsReader(t *testing.T) {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	options := driver.Options{Theory: properties.Prelude(), Target: ir.Host()}
	survey, err := halver{}.Survey("")
	must(err)
	if ops := classify.Graphs(options.Theory, survey.Graphs...).Ops; len(ops) != 1 || ops[0].Node != "/scale/Mul" || len(ops[0].Classes) == 0 {
		t.Errorf("the verdicts are %+v", ops)
	}

	f, err := driver.Open(halver{}, "", nil)
	must(err)
	x := ir.NewArray(ir.F32, 3)
	x.SetFloat(2, 7)
	g, err := f.Graph([]*ir.Array{x})
	must(err)
	e, err := driver.Compile(g, options)
	must(err)
	defer e.Close()
	y := e.NewResults()
	must(e.Call(t.Context(), []*ir.Array{x}, y))
	if got := ir.F32.Float(y[0].Bits(2)); got != 3.5 {
		t.Errorf("half of 7 is %v", got)
	}

	if err := f.FixShape(0, []int{8}); err != nil {
		t.Fatal(err)
	}
	g, signature, err := f.Procedure()
	must(err)
	_, _, err = driver.Build(g, signature, options)
	must(err)
	if _, err := driver.AsMLIR(halver{}, "opt"); err == nil || err.Error() != "opt needs a program in MLIR" {
		t.Errorf("got %v", err)
	}
}

func TestARewriteKeepsCarriageReturns(t *testing.T) {
	const log = `Compiling
// -----// IR Dump After CSE (cse) //----- //
func.func @main(%x: tensor<4xf32>) -> tensor<4xf32> {
  %y = linalg.add ins(%x, %x : tensor<4xf32>, tensor<4xf32>) outs(%x : tensor<4xf32>) -> tensor<4xf32>
  return %y : tensor<4xf32>
}
`
	rewritten := func(text string) string {
		file, err := mlir.Parse("test.log", []byte(text))
		if err != nil {
			t.Fatal(err)
		}
		out, _, err := driver.Rewrite(file, "", driver.Options{Theory: properties.Prelude(), Target: ir.Host()}, driver.ToLoops)
		if err != nil || strings.Contains(string(out), "linalg.add") {
			t.Fatalf("%v\n%s", err, out)
		}
		return string(out)
	}
	for _, last := range []string{"", "\n"} {
		if got, want := rewritten(strings.ReplaceAll(log, "\n", "\r")+last), strings.ReplaceAll(rewritten(log), "\n", "\r")+last; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestAModelThatIsWrittenWhileItIsCompiledIsRefused(t *testing.T) {
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	path := filepath.Join(t.TempDir(), "model.onnx")
	check(os.WriteFile(path, tinyonnx.Inline(8<<20), 0o666))
	text, err := driver.ReadFile(path)
	check(err)
	module, err := driver.Request{Name: path, Text: text}.Parse()
	check(err)
	function, err := driver.Open(module, "", nil)
	check(err)
	g, err := function.GeneralGraph()
	check(err)

	check(os.Chtimes(path, time.Time{}, time.Now().Add(time.Hour)))
	if ram.Unchanged(text) == nil {
		t.Skip("no file is borrowed here")
	}
	_, early := driver.Open(module, "", nil)
	_, late := driver.Compile(g, driver.Options{Theory: properties.Prelude(), Target: ir.Host()})
	for _, err := range []error{early, late} {
		if err == nil || !strings.Contains(err.Error(), "has changed since it was opened") {
			t.Errorf("got %v", err)
		}
	}
}
