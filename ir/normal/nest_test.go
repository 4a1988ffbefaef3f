package normal_test

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"

	"github.com/lawloom/lawloom/corpus"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/arrays"
	"github.com/lawloom/lawloom/ir/mlir"
)

// loopsOf writes a function of 6x6 matrices A and B, vectors x and y and a local
// scalar s. Each for runs from 0 to 6 unless it says otherwise, and `op a, b` is an op of arith.
func loopsOf(body string) corpus.Program {
	for _, rule := range [][2]string{
		{`for (\w) \{`, "for $1 = 0 to 6 {"},
		{`for (\w) =`, "affine.for %$1 ="},
		{`to (%\w)`, "to affine_map<(d0) -> (d0)>($1)"},
		{`(load|store %\w+,) ([AB])(\[.*?\])`, "affine.$1 %$2$3 : memref<6x6xf32>"},
		{`(load|store %\w+,) ([xy])(\[.*?\])`, "affine.$1 %$2$3 : memref<6xf32>"},
		{`(load|store %\w+,) s\b`, "affine.$1 %s[] : memref<f32>"},
		{`= (\w+f|select) ((?:ogt, )?%\w+(?:, %\w+)*)`, "= arith.$1 $2 : f32"},
	} {
		body = regexp.MustCompile(rule[0]).ReplaceAllString(body, rule[1])
	}
	rng := rand.New(rand.NewPCG(1, 2))
	return corpus.Program{
		Entry: "main",
		Args:  []*ir.Array{arrays.Random(rng, ir.F32, 6, 6), arrays.Random(rng, ir.F32, 6, 6), arrays.Random(rng, ir.F32, 6), arrays.Random(rng, ir.F32, 6)},
		Text: `func.func @main(%A: memref<6x6xf32>, %B: memref<6x6xf32>, %x: memref<6xf32>, %y: memref<6xf32>) {
%zero = arith.constant 0.0 : f32
%s = memref.alloca() : memref<f32>
` + body + "\nreturn }",
	}
}

// outline names the stages that do arithmetic, each with the ranks of its outputs.
func outline(g *ir.Graph) string {
	var words []string
	for _, s := range g.Stages {
		word := "map"
		switch {
		case s.IsNest():
			word = "nest"
		case s.Reductions() != 0:
			word = "fold"
		case s.Outputs[0].Value.Op < ir.OpAdd:
			continue
		}
		for _, out := range s.Outputs {
			word += fmt.Sprint(len(out.Tensor.Shape))
		}
		words = append(words, word)
	}
	return strings.Join(words, " ")
}

func TestNestsFallIntoMapsAndFolds(t *testing.T) {
	const sum = `%a = load A[%i, %k] %t = load s %u = addf %t, %a store %u, s`
	for name, c := range map[string]struct{ body, want string }{
		"scaled product": {`for i { %o = load y[%i] %h = addf %o, %o store %h, y[%i]
			for k { %a = load A[%i, %k] %b = load x[%k] %p = mulf %a, %b %c = load y[%i] %u = addf %c, %p store %u, y[%i] } }`, "map1 fold1"},
		"sum in a scalar": {`for i { store %zero, s for k { ` + sum + ` } %r = load s %o = load y[%i] %p = mulf %r, %o store %p, y[%i] }`, "fold1 map1"},
		"sum never reset": {`for i { for k { ` + sum + ` } %r = load s store %r, y[%i] }`, "nest01"},
		"triangular sum":  {`for i { store %zero, s for k = 0 to %i { ` + sum + ` } %r = load s store %r, y[%i] }`, "nest1"},
		"scalar used twice": {`for i { store %zero, s for k { ` + sum + ` } %r = load s store %r, y[%i]
			store %r, s for k { ` + sum + ` } %q = load s store %q, x[%i] }`, "fold1 fold1"},
		"scratch argument": {`for i { for j { store %zero, x[%j]
			for k { %a = load A[%i, %k] %b = load B[%k, %j] %p = mulf %a, %b %c = load x[%j] %u = addf %c, %p store %u, x[%j] } }
			for j { %r = load x[%j] store %r, A[%i, %j] } }`, "fold2"},
		"two carried values": {`for i { %r:2 = for k = 0 to 6 iter_args(%m = %zero, %w = %zero) -> (f32, f32) {
			%a = load A[%i, %k] %b = load B[%i, %k] %g = cmpf ogt, %a, %m %n = select %g, %a, %m %v = select %g, %b, %w affine.yield %n, %v : f32, f32 }
			affine.store %r#0, %x[%i] : memref<6xf32> affine.store %r#1, %y[%i] : memref<6xf32> }`, "fold11"},
		"reads ahead, backwards": {`for i = 0 to 5 { %a = load x[4 - %i] %b = addf %a, %a store %b, x[5 - %i] }`, "map1"},
		"reads behind":           {`for i = 1 to 6 { %a = load x[%i - 1] %b = addf %a, %a store %b, x[%i] }`, "nest1"},
		"running sum is read":    {`for i { %a = load x[%i] %t = load s %u = addf %t, %a store %u, s store %u, y[%i] }`, "nest01"},
		"recurrence in each row": {`for i { store %zero, s
			for k { %a = load A[%i, %k] %t = load s %u = mulf %t, %a store %u, B[%i, %k] store %a, s } }`, "nest12"},
	} {
		t.Run(name, func(t *testing.T) {
			p := loopsOf(c.body)
			file, err := mlir.Parse(name, []byte(p.Text))
			if err != nil {
				t.Fatal(err)
			}
			g, err := file.Graph(p.Entry, nil)
			if err != nil {
				t.Fatal(err)
			}
			if form := sameBits(t, g, p.Args); outline(form) != c.want {
				t.Errorf("got %s, want %s\n%s", outline(form), c.want, form)
			}
		})
	}
}
