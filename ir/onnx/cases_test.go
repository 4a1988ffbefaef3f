package onnx_test

import (
	"archive/zip"
	"flag"
	"fmt"
	"io/fs"
	"math"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/lawloom/lawloom/internal/driver"
	"github.com/lawloom/lawloom/internal/measure/arrayfile"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/arrays"
	"github.com/lawloom/lawloom/ir/onnx"
	"github.com/lawloom/lawloom/properties"
)

var standard = flag.String("standard", "", "the file of ONNX's own cases that testdata/generate.py --standard wrote")

// A sample is a case that testdata/generate.py wrote.
type sample struct {
	name   string
	arrays arrayfile.Set
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func samples(path string) (list []sample) {
	archive := must(zip.OpenReader(path))
	defer archive.Close()
	for _, file := range archive.File {
		list = append(list, sample{strings.TrimSuffix(file.Name, ".npz"), must(arrayfile.Decode(file.Name, must(fs.ReadFile(archive, file.Name))))})
	}
	return list
}

func ours() []sample { return samples("testdata/cases.zip") }

func named(name string) sample {
	all := ours()
	return all[slices.IndexFunc(all, func(s sample) bool { return s.name == name })]
}

func (s sample) model() []byte { return s.arrays["model"].Data }

func read(data []byte) (ir.Module, error) { return onnx.Read(ir.Input{Name: "model.onnx", Data: data}) }

// graph returns the sample's graph, and its inputs.
func (s sample) graph() (*ir.Graph, []*ir.Array, error) {
	module, err := read(s.model())
	if err != nil {
		return nil, nil, err
	}
	source, err := module.Function("")
	if err != nil {
		return nil, nil, err
	}
	var inputs []*ir.Array
	weights := map[int]*ir.Array{}
	for i, arg := range source.Signature().Args {
		if a := s.arrays["weight "+arg.Name]; a != nil {
			weights[i] = a
		} else {
			inputs = append(inputs, s.arrays["input "+arg.Name])
		}
	}
	g, err := must(driver.Open(module, "", weights)).Graph(inputs)
	return g, inputs, err
}

func execute(t *testing.T, g *ir.Graph, inputs []*ir.Array, options driver.Options) ([]*ir.Array, error) {
	t.Helper()
	if err := g.Verify(); err != nil {
		t.Fatal(err)
	}
	options.Theory, options.Target = properties.Prelude(), ir.Host()
	code := must(driver.Compile(g, options))
	defer code.Close()
	results := code.NewResults()
	return results, code.Call(t.Context(), inputs, results)
}

// check compares the results of the interpreter, and of machine code unless the test is short, with those wanted.
func (s sample) check(t *testing.T, g *ir.Graph, inputs []*ir.Array, tolerance float64) {
	t.Helper()
	for _, interpret := range []bool{true, false} {
		if !interpret && testing.Short() {
			break
		}
		results, err := execute(t, g, inputs, driver.Options{Interpret: interpret})
		if err != nil {
			t.Fatal(err)
		}
		for i, got := range results {
			if fault := differ(got, s.arrays[fmt.Sprint("result", i)], tolerance); fault != "" {
				t.Fatalf("result %d, interpreted %v: %s", i, interpret, fault)
			}
		}
	}
}

func differ(got, want *ir.Array, tolerance float64) string {
	if arrays.Describe(got) != arrays.Describe(want) {
		return fmt.Sprintf("it is %s, want %s", arrays.Describe(got), arrays.Describe(want))
	}
	tolerance = max(tolerance, 8*want.Type.Roundoff())
	for i := range want.Len() {
		g, w := got.Float(i), want.Float(i)
		near := want.Type.IsFloat() && (math.IsNaN(g) && math.IsNaN(w) || arrays.IsFinite(w) && math.Abs(g-w) <= tolerance*(math.Abs(w)+0.1))
		if !near && got.Bits(i) != want.Bits(i) {
			return fmt.Sprintf("element %d is %s, want %s", i, arrays.Element(got, i), arrays.Element(want, i))
		}
	}
	return ""
}

func TestResultsAreThoseOfONNXRuntime(t *testing.T) {
	for _, s := range ours() {
		t.Run(s.name, func(t *testing.T) {
			g, inputs, err := s.graph()
			if err != nil {
				t.Fatal(err)
			}
			s.check(t, g, inputs, 1e-4)
		})
	}
}

// disputed matches the cases that wrap where the specification saturates, or align the corners of a fractional size.
var disputed = regexp.MustCompile(`qlinearmatmul_.D_int8|downsample_scales_.*_align_corners`)

func TestStandardCasesAreRightOrRefused(t *testing.T) {
	if *standard == "" {
		t.Skip("a long run, which -standard asks for")
	}
	for _, s := range samples(*standard) {
		t.Run(s.name, func(t *testing.T) {
			g, inputs, err := s.graph()
			if err != nil {
				t.Skip(err)
			} else if disputed.MatchString(s.name) {
				t.Skip("ONNX Runtime disagrees with it too")
			}
			s.check(t, g, inputs, 1e-3)
		})
	}
}
