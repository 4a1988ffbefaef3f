// Package programs draws the programs that a policy is trained and tested on.
//
// One in five is a model as its library exports it, at random sizes. The others are samples of
// package corpus, and families of its own. Most take at most milliseconds, so that they can be timed quickly.
package programs

import (
	"fmt"
	"hash/crc32"
	"maps"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/lawloom/lawloom/corpus"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/mlir"
	"github.com/lawloom/lawloom/ir/onnx"
	"github.com/lawloom/lawloom/ir/poly"
)

// A Program is MLIR text, or an ONNX model without its weights.
type Program struct {
	Family string // of a model, its architecture and variant
	Data   []byte
	Sizes  map[string]int // for those of a model that are dynamic, by their names
}

// IsModel reports whether the program is in ONNX.
func (p Program) IsModel() bool { return onnx.Claims(ir.Input{Data: p.Data}) }

// Shape returns the sizes as --shape takes them.
func (p Program) Shape() (entries []string) {
	for _, name := range slices.Sorted(maps.Keys(p.Sizes)) {
		entries = append(entries, fmt.Sprintf("%s=%d", name, p.Sizes[name]))
	}
	return entries
}

func (p Program) function() (ir.Function, error) {
	read := mlir.Read
	if p.IsModel() {
		read = onnx.Read
	}
	module, err := read(ir.Input{Name: "<" + p.Family + ">", Data: p.Data})
	if err != nil {
		return nil, err
	}
	return module.Function("")
}

// Graph reads the program.
func (p Program) Graph() (*ir.Graph, error) {
	function, err := p.function()
	if err != nil {
		return nil, err
	}
	var args []ir.Binding
	for _, arg := range function.Signature().Args {
		shape := slices.Clone(arg.Shape)
		for d, name := range arg.SizeNames {
			if size, given := p.Sizes[name]; given {
				shape[d] = size
			}
		}
		args = append(args, ir.Binding{Shape: shape})
	}
	return function.Graph(args)
}

// Training returns the program of a seed.
func Training(seed uint64) Program { return draw(seed, false) }

// HeldOut returns a program that [Training] returns for no seed, and if it is a model, one of another architecture.
func HeldOut(seed uint64) Program { return draw(seed, true) }

const modelEvery = 5

// benchmarked are the samples whose formulas the benchmarks have too.
var benchmarked = []string{"attention", "causal_attention", "softcap_attention", "softmax", "layer_norm", "kurtosis"}

func draw(seed uint64, heldOut bool) Program {
	d := drawer{rand.New(rand.NewPCG(seed, 0x5ca1ab1e)), ir.F32}
	if seed%modelEvery == modelEvery-1 {
		return d.model(heldOut)
	}
	samples := slices.DeleteFunc(corpus.Samples(), func(s corpus.Sample) bool { return slices.Contains(benchmarked, s.Name) })
	// The families of this package vary more, and so count twice.
	pick := d.IntN(len(samples) + 2*(len(families)+len(nests)))
	if d.IntN(4) == 0 {
		d.element = []ir.DType{ir.F64, ir.F64, ir.BF16, ir.F16}[d.IntN(4)]
	}
	// Sizes alone would give mostly tiny programs. A byte takes about as long as two points. A few outgrow every cache.
	least, mostPoints, mostBytes := 1e5*math.Pow(60, d.Float64()), 1e8, 4.5*(1<<20)
	if d.IntN(12) == 0 {
		least, mostPoints, mostBytes = 1e8, 1e9, 80<<20
	}
	for ; ; least *= 0.99 {
		var p Program
		if own := (pick - len(samples)) / 2; pick < len(samples) {
			p = Program{Family: samples[pick].Name, Data: []byte(samples[pick].Text(d.sizesFor(samples[pick])...))}
		} else if own < len(families) {
			p = Program{Family: families[own].name, Data: []byte(d.write(families[own]))}
		} else {
			p = Program{Family: nests[own-len(families)].name, Data: []byte(nests[own-len(families)].write(d))}
		}
		if (crc32.ChecksumIEEE(p.Data)%4 == 0) != heldOut {
			continue
		}
		g, err := p.Graph()
		if err != nil {
			panic(err)
		}
		if points, bytes := extentOf(g); points <= mostPoints && bytes <= mostBytes && points+2*bytes >= least {
			return p
		}
	}
}

// extentOf returns the points of all a graph's stages, and the bytes of its largest tensor.
func extentOf(g *ir.Graph) (points, bytes float64) {
	for _, s := range g.Stages {
		own, tensors := 1.0, s.Inputs()
		for p := range s.Loops {
			own *= float64(s.Length(p))
		}
		for _, out := range s.Outputs {
			tensors = append(tensors, out.Tensor)
		}
		for _, t := range tensors {
			sizes, _ := t.Sizes()
			bytes = max(bytes, float64((&ir.Array{Shape: sizes}).Len()*t.Type.Size()))
		}
		for _, statement := range s.Statements {
			own += 8 * poly.Set(statement.Domain()).Volume(len(statement.Loops)) // a point of a loop nest is slower
		}
		points += own
	}
	return points, bytes
}

type drawer struct {
	*rand.Rand
	element ir.DType // of the families
}

// size draws a size evenly on a logarithmic scale. As in real programs, many are round.
func (d drawer) size(least, most int) int {
	size := float64(least) * math.Pow(float64(most+1)/float64(least), d.Float64())
	unit := 1.0
	switch d.IntN(5) {
	case 0:
		unit = math.Exp2(math.Floor(math.Log2(size)))
	case 1, 2:
		unit = math.Exp2(max(math.Floor(math.Log2(size))-2, 0))
	}
	return max(int(math.Floor(size/unit)*unit), least)
}

func (d drawer) oneOf(sizes ...int) int { return sizes[d.IntN(len(sizes))] }

// ranges are the bounds of the samples' sizes, by name.
var ranges = map[string][2]int{
	"heads": {1, 16}, "queries": {1, 768}, "keys": {16, 4096}, "depth": {16, 128}, "rows": {1, 8192}, "columns": {8, 32768},
	"m": {1, 1536}, "k": {8, 2048}, "n": {4, 2048}, "channels": {3, 384}, "filters": {8, 384}, "height": {6, 128}, "hidden": {32, 2048},
}

func (d drawer) sizesFor(s corpus.Sample) []int {
	sizes, isImage := make([]int, len(s.Sizes)), len(s.Sizes) > 4
	for i, size := range s.Sizes {
		switch bounds, known := ranges[size.Name]; {
		case known:
			sizes[i] = d.size(bounds[0], bounds[1])
		case size.Name == "window":
			sizes[i] = d.oneOf(1, 2, 3, 3, 3, 3, 5, 7)
		case size.Name == "stride":
			sizes[i] = d.oneOf(1, 1, 2)
		case size.Name == "width" && isImage:
			sizes[i] = d.oneOf(sizes[i-1], sizes[i-1], d.size(6, 128))
		case size.Name == "batch" && isImage:
			sizes[i] = d.oneOf(1, 1, 2, d.size(1, 16))
		case size.Name == "batch":
			sizes[i] = d.size(2, 128)
		default:
			sizes[i] = d.size(16, 768)
		}
	}
	return sizes
}
