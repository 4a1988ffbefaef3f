package driver

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/lawloom/lawloom/costpolicy"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/arrays"
	"github.com/lawloom/lawloom/ir/loop"
)

// checkTwins holds each twin of a build to the kernel that would have been written in its place, and counts them.
func checkTwins(t *testing.T, b *build) (twins int) {
	t.Helper()
	whole := *b
	b.originals = loop.Originals{}
	if err, wholeErr := b.toLoops(), whole.toLoops(); err != nil || wholeErr != nil {
		t.Fatal(err, wholeErr)
	}
	describe := func(kernel loop.Stmt, own map[*loop.Buffer]*loop.Buffer) string {
		d, text := loop.NewDescriber(), ""
		d.Block(loop.Block{kernel})
		for _, b := range d.Buffers {
			if own != nil {
				b = own[b]
			}
			if text += fmt.Sprint(b.Kind, b.Type, b.Len, b.Shape, b.Start, b.Place); b.Kind != loop.Private {
				text += b.Name
			}
		}
		return fmt.Sprintf("%s %x", text, d.Finish())
	}
	var compare func(got, want loop.Block)
	compare = func(got, want loop.Block) {
		if len(got) != len(want) {
			t.Fatalf("there are %d kernels in place of %d", len(got), len(want))
		}
		for i, stmt := range got {
			if twin, ok := stmt.(*loop.Twin); ok {
				if twins++; twin.Label != loop.Label(want[i]) || describe(twin.Of, twin.Buffers) != describe(want[i], nil) {
					t.Errorf("the twin %s is\n%s, and should be %s,\n%s", twin.Label, describe(twin.Of, twin.Buffers), loop.Label(want[i]), describe(want[i], nil))
				}
			} else if variant, ok := stmt.(*loop.If); ok && len(variant.Conds) > 0 {
				compare(variant.Then, want[i].(*loop.If).Then)
			}
		}
	}
	compare(b.loops.Prologue, whole.loops.Prologue)
	compare(b.loops.Body, whole.loops.Body)
	return twins
}

// layers returns a stack of layers with narrow weights. Some differ from the first in one detail, which a twin must not miss.
func layers(rows string) (text string, count int) {
	const layer = `
  %w@ = linalg.map ins(%codes@ : tensor<64x64xi8>) outs(%wide : tensor<64x64xf32>) (%c: i8, %o: f32) {
    %f = arith.sitofp %c : i8 to f32
    %k = arith.constant 0.002 : f32
    %s = arith.mulf %f, %k : f32
    linalg.yield %s : f32
  }
  %h@ = linalg.matmul ins(%in, %w@ : T, tensor<64x64xf32>) outs(%x : T) -> T
  %y@ = linalg.map ins(%h@, %in : T, T) outs(%x : T) (%a: f32, %b: f32, %o: f32) {
    %half = arith.constant 0.5 : f32
    %t = math.tanh %a : f32
    %m = arith.mulf %b, %half : f32
    %d = arith.subf %t, %m : f32
    linalg.yield %d : f32
  }`
	changes := [][2]string{{}, {}, {}, {"0.5", "0.25"}, {}, {"0.002", "0.001"}, {"subf %t, %m", "subf %m, %t"}, {"sitofp", "uitofp"},
		{"%h@, %in", "%h@, %x"}, {"outs(%x : T) ->", "outs(%in : T) ->"}, {}, {}}
	args, body, in := "%x: T", "", "%x"
	for i, change := range changes {
		args += fmt.Sprintf(", %%codes%d: tensor<64x64xi8>", i)
		body += strings.NewReplacer("@", fmt.Sprint(i), "%in", in).Replace(strings.Replace(layer, change[0], change[1], 1))
		in = fmt.Sprint("%y", i)
	}
	text = fmt.Sprintf("func.func @main(%s) -> T {\n  %%wide = tensor.empty() : tensor<64x64xf32>%s\n  return %s : T\n}", args, body, in)
	return strings.ReplaceAll(text, "T", "tensor<"+rows+"x64xf32>"), len(changes)
}

func TestTwinsAreWhatWouldHaveBeenWritten(t *testing.T) {
	rng := rand.New(rand.NewPCG(9, 10))
	for _, rows := range []string{"5", "?"} {
		text, count := layers(rows)
		weights := map[int]*ir.Array{}
		for i := range count {
			weights[1+i] = arrays.Random(rng, ir.I8, 64, 64)
		}
		options := Options{Target: ir.Host(), Policy: costpolicy.Analytic()}
		if twins := checkTwins(t, general(t, text, weights, options)); twins < count/2 {
			t.Errorf("%s rows: %d layers have %d twins", rows, count, twins)
		}
		b := general(t, text, weights, options)
		b.originals = loop.Originals{}
		code, err := b.compile()
		if err != nil {
			t.Fatal(err)
		}
		defer code.Close()
		agreeAt(t, code, arrays.Random(rng, ir.F32, 5, 64))
	}
}
