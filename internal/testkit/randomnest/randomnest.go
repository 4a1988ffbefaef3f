// Package randomnest writes random affine loop nests over memrefs, for tests.
//
// They are imperfect and triangular, with steps, conditions, carried values,
// scratch memory, gathers and every kind of dependence. No index is out of
// range, and nothing is read before it is defined.
package randomnest

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/arrays"
)

// A Program is one MLIR function without results, and arguments to call it on.
type Program struct {
	Entry string // named after the seed, so that many fit in one module
	Text  string
	Args  []*ir.Array
}

// An array is a memref all of whose dimensions have the program's size.
type array struct {
	name string
	rank int
}

type generator struct {
	*rand.Rand
	text    strings.Builder
	element ir.DType
	size    int
	names   int
	arrays  []array

	loops  []expression // the variables of the open loops
	values []string     // the scalars in scope
	indent int
}

// New returns the program of a seed.
func New(seed uint64) Program {
	g := &generator{Rand: rand.New(rand.NewPCG(seed, 8))}
	g.element, g.size = pick(g, ir.I32, ir.I32, ir.I64, ir.F32, ir.F64), pick(g, 4, 5, 8, 11, 19)
	p := Program{Entry: fmt.Sprint("nest", seed)}
	var parameters []string
	for i := range 3 + g.IntN(4) {
		a := array{"%a" + strconv.Itoa(i), pick(g, 1, 1, 2, 2, 2, 3)}
		g.arrays, parameters = append(g.arrays, a), append(parameters, a.name+": "+g.typeOf(a))
		p.Args = append(p.Args, arrays.Random(g.Rand, g.element, slices.Repeat([]int{g.size}, a.rank)...))
	}
	p.Args = append(p.Args, arrays.Generate(ir.I32, []int{g.size}, func() float64 { return float64(g.IntN(g.size)) }))
	g.line("func.func @%s(%s, %%table: memref<%dxi32>) {", p.Entry, strings.Join(parameters, ", "), g.size)
	g.scope(func() {
		g.declare()
		for range 1 + g.IntN(3) {
			g.loop(g.block)
		}
		g.line("return")
	})
	g.line("}")
	p.Text = g.text.String()
	return p
}

// declare writes the constants, and scratch memory with defined contents.
func (g *generator) declare() {
	for i, c := range [][2]string{{"0", "0.0"}, {"3", "0.25"}, {"-5", "-0.5"}} {
		if g.element.IsFloat() {
			c[0] = c[1]
		}
		g.line("%%c%d = arith.constant %s : %s", i, c[0], g.element)
	}
	g.line("%%scalar = memref.alloca() : memref<%s>", g.element)
	g.line("affine.store %%c1, %%scalar[] : memref<%s>", g.element)
	g.line("%%row = memref.alloca() : %s", g.typeOf(row))
	g.fill(row, func() string { return "%c2" })
}

var scalar, row = array{"%scalar", 0}, array{"%row", 1}

// fill stores every element of an array that has one dimension, or else those of its diagonal.
func (g *generator) fill(a array, value func() string) {
	g.forEach(fmt.Sprint("0 to ", g.size), 0, g.size-1, func() {
		index := slices.Repeat([]string{g.loops[len(g.loops)-1].text}, a.rank)
		g.storeAt(value(), a, "["+strings.Join(index, ", ")+"]")
	})
}

func pick[T any](g *generator, choices ...T) T { return choices[g.IntN(len(choices))] }

func (g *generator) typeOf(a array) string {
	return fmt.Sprintf("memref<%s%s>", strings.Repeat(fmt.Sprint(g.size, "x"), a.rank), g.element)
}

func (g *generator) line(format string, args ...any) {
	fmt.Fprintf(&g.text, strings.Repeat("  ", g.indent)+format+"\n", args...)
}

func (g *generator) name() string {
	g.names++
	return "%t" + strconv.Itoa(g.names)
}

// define writes an op with one result, and returns its name.
func (g *generator) define(format string, args ...any) string {
	name := g.name()
	g.line("%s = %s", name, fmt.Sprintf(format, args...))
	return name
}

func (g *generator) scope(inside func()) {
	loops, values := g.loops, g.values
	g.indent++
	inside()
	g.indent--
	g.loops, g.values = loops, values
}
