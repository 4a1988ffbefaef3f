package translate

import (
	"fmt"
	"slices"

	"github.com/lawloom/lawloom/ir"
)

// A filtering is Winograd's F(m, r): m outputs of a filter of r taps, from a
// tile of m + r - 1 products. Each of its three ops multiplies both sides of
// every tile by a matrix, but leaves alone a side of size 1. The matrices are
// scaled as upstream's are, since a program can see the tiles.
type filtering struct {
	m, r                  int
	filter, input, output [][]float32
	scale                 float64 // what the output lacks, for each side
}

var filterings = []filtering{{
	m: 2, r: 3, scale: 1,
	filter: [][]float32{{-1, 0, 0}, {.5, -.5, .5}, {.5, .5, .5}, {0, 0, 1}},
	input:  [][]float32{{-1, 0, 1, 0}, {0, -1, 1, 0}, {0, 1, 1, 0}, {0, -1, 0, 1}},
	output: [][]float32{{1, 1, 1, 0}, {0, -1, 1, 1}},
}, {
	m: 4, r: 3, scale: 32,
	filter: [][]float32{
		{1, 0, 0}, {-1. / 3, 1. / 3, -1. / 3}, {-1. / 3, -1. / 3, -1. / 3},
		{1. / 12, -1. / 6, 1. / 3}, {1. / 12, 1. / 6, 1. / 3}, {0, 0, 1},
	},
	input: [][]float32{
		{.25, 0, -.3125, 0, .0625, 0}, {0, .25, -.25, -.0625, .0625, 0}, {0, -.25, -.25, .0625, .0625, 0},
		{0, .25, -.125, -.25, .125, 0}, {0, -.25, -.125, .25, .125, 0}, {0, .25, 0, -.3125, 0, .0625},
	},
	output: [][]float32{
		{.125, .25, .25, .125, .125, 0}, {0, -.25, .25, -.25, .25, 0}, {0, .25, .25, .5, .5, 0}, {0, -.25, .25, -1, 1, .5},
	},
}, {
	m: 2, r: 5, scale: 16,
	filter: [][]float32{
		{1, 0, 0, 0, 0}, {1. / 6, -1. / 6, 1. / 6, -1. / 6, 1. / 6}, {-1. / 6, -1. / 6, -1. / 6, -1. / 6, -1. / 6},
		{-4. / 15, 2. / 15, -1. / 15, 1. / 30, -1. / 60}, {1. / 60, 1. / 30, 1. / 15, 2. / 15, 4. / 15}, {0, 0, 0, 0, 1},
	},
	input: [][]float32{
		{.125, .1875, -.25, -.1875, .125, 0}, {0, .125, .0625, -.3125, .125, 0}, {0, -.125, -.3125, -.0625, .125, 0},
		{0, .25, -.125, -.25, .125, 0}, {0, -.125, -.25, .125, .25, 0}, {0, .125, .1875, -.25, -.1875, .125},
	},
	output: [][]float32{{.5, 1, 1, 2, 1, 0}, {0, -1, 1, -1, 2, .5}},
}}

// readFiltering returns the one that the op names, and the op's operands, which must have these ranks.
func readFiltering(tr *translator, from, to int) (f filtering, source, destination value) {
	readWithInputs(tr, 1)
	source, destination = tr.array(0), tr.array(1)
	if t, shape := describe(source); !t.IsFloat() || len(shape) != from || len(shapeOf(destination)) != to {
		tr.fail("it takes floats of rank %d to rank %d", from, to)
	}
	i := 0
	if tr.op.Attrs.Get("fmr") != nil { // since MLIR 21
		i = tr.op.enumeration("fmr", each(filterings, func(f filtering) string { return fmt.Sprintf("F_%d_%d", f.m, f.r) }))
	} else {
		i = slices.IndexFunc(filterings, func(f filtering) bool { return f.m == tr.op.integer("m") && f.r == tr.op.integer("r") })
	}
	if i < 0 || i >= len(filterings) {
		tr.fail("only F(2, 3), F(4, 3) and F(2, 5) are supported")
	}
	return filterings[i], source, destination
}

// steps returns the distance between tiles along each side, for tiles of a shape.
func (f filtering) steps(tiles []ir.Affine) (down, across int) {
	step := func(size ir.Affine) int {
		if size.Equal(ir.Fixed(1)) {
			return 1
		}
		return f.m
	}
	return step(tiles[0]), step(tiles[1])
}

func winogradFilter(tr *translator) []value {
	f, source, destination := readFiltering(tr, 4, 4)
	from, d := shapeOf(source), ir.Vars(4)
	tiles := tr.graph.Define(tr.resultName(0)+".tiles", []ir.Affine{from[1], from[2], from[3], from[0]}, element(source, []ir.Affine{d[3], d[0], d[1], d[2]}))
	return deliverTiles(tr, destination, transformTiles(tr, tiles, f.filter))
}

func winogradInput(tr *translator) []value {
	f, source, destination := readFiltering(tr, 4, 6)
	from, shape, d := shapeOf(source), shapeOf(destination), ir.Vars(6)
	tr.graph.SameShape(shape[4:], []ir.Affine{from[0], from[3]})
	down, across := f.steps(shape)
	index := []ir.Affine{d[4], d[2].Times(down).Add(d[0]), d[3].Times(across).Add(d[1]), d[5]}
	tr.graph.InRange(shape, index, from, tr.op.Operands[0].Name)
	tiles := tr.graph.Define(tr.resultName(0)+".tiles", shape, element(source, index))
	return deliverTiles(tr, destination, transformTiles(tr, tiles, f.input))
}

func deliverTiles(tr *translator, destination, tiles value) []value {
	tr.graph.SameShape(shapeOf(tiles), shapeOf(destination))
	return tr.deliver(destination, readAll(tiles))
}

// winogradOutput adds the tiles, laid side by side, to the destination.
func winogradOutput(tr *translator) []value {
	f, source, destination := readFiltering(tr, 6, 4)
	t, from := describe(source)
	down, across := f.steps(from)
	tr.graph.SameShape(shapeOf(destination), []ir.Affine{from[4], from[2].Times(down), from[3].Times(across), from[5]})
	scale, d := 1.0, ir.Vars(4)
	for _, step := range []int{down, across} {
		if step > 1 {
			scale *= f.scale
		}
	}
	index := []ir.Affine{d[1].Mod(down), d[2].Mod(across), d[1].FloorDiv(down), d[2].FloorDiv(across), d[0], d[3]}
	term := tr.op.function("mul", ir.Number(t, scale), element(transformTiles(tr, source, f.output), index))
	return tr.deliver(destination, tr.op.function("add", term, readAll(destination)))
}

// transformTiles multiplies the first dimension of tiles by a matrix, and then the second.
func transformTiles(tr *translator, tiles value, rows [][]float32) value {
	t, _ := describe(tiles)
	matrix := tr.graph.NewTensor(tr.resultName(0)+".matrix", t, ir.Shape(len(rows), len(rows[0])))
	matrix.Data = ir.NewArray(t, len(rows), len(rows[0]))
	for i, v := range slices.Concat(rows...) {
		matrix.Data.SetFloat(i, float64(v))
	}
	for side, suffix := range []string{".rows", ".columns"} {
		shape := slices.Clone(shapeOf(tiles))
		if shape[side].Equal(ir.Fixed(1)) {
			continue
		}
		tr.graph.SameShape(shape[side:side+1], matrix.Shape[1:])
		index, k := ir.Vars(len(shape)), ir.Var(len(shape))
		shape[side], index[side] = matrix.Shape[0], k
		term := ir.Apply(ir.OpMul, ir.Read(matrix, ir.Var(side), k), element(tiles, index))
		out := tr.graph.NewTensor(tr.resultName(0)+suffix, t, shape)
		sum := ir.Output{Tensor: out, Index: ir.Vars(len(shape)), Value: ir.Apply(ir.OpAdd, ir.Acc(t, 0), term), Init: ir.Number(t, 0)}
		tr.main, tiles = tr.graph.Emit(&ir.Stage{Loops: ir.Box(append(shape, matrix.Shape[1])...), Outputs: []ir.Output{sum}}), out
	}
	return tiles
}
