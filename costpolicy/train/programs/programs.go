// Package programs draws the programs that a policy is trained and tested on.
//
// They are the samples of package corpus and some families of its own, at random
// sizes. Each takes from microseconds to a millisecond or two, so that it can be timed quickly.
package programs

import (
	"hash/crc32"
	"math"
	"math/rand/v2"

	"github.com/lawloom/lawloom/corpus"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/mlir"
)

// The most points of all a program's stages, and the most bytes of its largest tensor.
const mostPoints, mostBytes = 1e8, 4.5 * (1 << 20)

// A Program is MLIR text, and the name of its family.
type Program struct{ Family, Text string }

// Training returns the program of a seed.
func Training(seed uint64) Program { return draw(seed, false) }

// HeldOut returns a program that [Training] returns for no seed.
func HeldOut(seed uint64) Program { return draw(seed, true) }

func draw(seed uint64, heldOut bool) Program {
	d := drawer{rand.New(rand.NewPCG(seed, 0x5ca1ab1e))}
	samples := corpus.Samples()
	// The families of this package vary more, and so count twice.
	pick := d.IntN(len(samples) + 2*len(families))
	// Sizes alone would give mostly tiny programs. A byte takes about as long as two points.
	least := 1e5 * math.Pow(60, d.Float64())
	for {
		var p Program
		if pick < len(samples) {
			p = Program{samples[pick].Name, samples[pick].Text(d.sizesFor(samples[pick])...)}
		} else {
			f := families[(pick-len(samples))/2]
			p = Program{f.name, d.write(f)}
		}
		if (crc32.ChecksumIEEE([]byte(p.Text))%4 == 0) != heldOut {
			continue
		}
		if points, bytes := extentOf(p.Text); points <= mostPoints && bytes <= mostBytes && points+2*bytes >= least {
			return p
		}
	}
}

func extentOf(text string) (points, bytes float64) {
	file, err := mlir.Parse("<program>", []byte(text))
	if err != nil {
		panic(err)
	}
	g, err := file.Graph("", nil)
	if err != nil {
		panic(err)
	}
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
		points += own
	}
	return points, bytes
}

type drawer struct{ *rand.Rand }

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
