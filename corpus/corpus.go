// Package corpus holds sample Linalg programs, and generates random ones.
//
// A [Sample] is a computation such as attention, spelled as torch-mlir spells
// it, that can be written at any size. Nothing in the compiler knows them.
//
// Under it, builder writes such MLIR, randomdata invents the arguments and weights of
// any program, and bench and internal/polybench hold the benchmarks.
package corpus

import (
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/lawloom/lawloom/corpus/builder"
	"github.com/lawloom/lawloom/corpus/internal/generate"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/arrays"
)

// A Program is one MLIR function, with arguments to call it on.
type Program struct {
	Entry string
	Text  string
	Args  []*ir.Array
}

// Random returns the random program of a seed: a few generic, named and tensor
// ops, of any element type, whose results are all defined. Its function is named
// after the seed, so that many fit in one module. A later release may give another
// program for the same seed.
func Random(seed uint64) Program {
	entry := fmt.Sprint("random", seed)
	text, args := generate.NewRecipe(seed).Program(entry)
	return Program{entry, text, args}
}

// A Sample is a computation whose sizes are left open.
type Sample struct {
	Name  string
	Sizes []Size

	build func(f *builder.Func, n []int) []builder.Value
}

// A Size is a parameter of a sample. Any positive value is valid.
type Size struct {
	Name string
	// Limit is a size that is larger than any tile, yet small enough, with the
	// sample's others, for an interpreter to take a fraction of a second.
	Limit int
}

// Samples returns every sample.
func Samples() []Sample { return slices.Clone(samples) }

// MustFind returns the sample with the name. It panics if there is none.
func MustFind(name string) Sample {
	i := slices.IndexFunc(samples, func(s Sample) bool { return s.Name == name })
	if i < 0 {
		panic(fmt.Sprintf("corpus: no sample %q", name))
	}
	return samples[i]
}

// At writes the sample as a function main, given one value for each of its
// sizes. The arguments are random, and the same on every call.
func (s Sample) At(sizes ...int) Program {
	f := builder.New("main")
	p := Program{Entry: f.Name, Text: f.Return(s.build(f, sizes)...)}
	rng := rand.New(rand.NewPCG(1, 1))
	for _, arg := range f.Args {
		p.Args = append(p.Args, arrays.Random(rng, arg.Elem, arg.Shape...))
	}
	return p
}

// Text is [Sample.At] without the arguments.
func (s Sample) Text(sizes ...int) string {
	f := builder.New("main")
	return f.Return(s.build(f, sizes)...)
}

// RandomSizes returns sizes for [Sample.At] that are within their limits, and
// mostly awkward: 1, primes, and numbers beside the width of a vector or a tile.
func (s Sample) RandomSizes(rng *rand.Rand) []int {
	sizes := make([]int, len(s.Sizes))
	for i, size := range s.Sizes {
		within, _ := slices.BinarySearch(generate.Sizes, size.Limit+1)
		sizes[i] = generate.Sizes[rng.IntN(within)]
	}
	return sizes
}
