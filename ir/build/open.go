package build

import (
	"fmt"
	"slices"

	"github.com/lawloom/lawloom/ir"
)

// A call reads the sizes that a graph leaves open off its arguments. Each starts as a
// symbol of its own, whatever it is called, since exporters reuse a name for sizes that
// differ. A reading that finds some to be equal is repeated with that in the arguments'
// shapes. So the last one decides every question with all that there is to know.

// An Opening is the shapes of a function's arguments, for one reading.
type Opening struct {
	Shapes [][]ir.Affine

	origins []origin // of each symbol
	sizes   *Sizes   // what the reading learns
}

// An origin is a dimension of an argument, as it is declared.
type origin struct {
	name string // of the size, or ""
	role string // the same for the same dimension of arguments that are declared alike
}

// mostReadings is far above the two or three that programs take.
const mostReadings = 16

// ReadOpen returns what read makes of arguments whose sizes of -1 are open. The
// parameters, unless they are nil, name those sizes. Read calls [Builder.Open].
func ReadOpen(shapes [][]int, parameters []ir.Parameter, read func(*Opening) (*ir.Graph, error)) (*ir.Graph, error) {
	o := &Opening{}
	for i, declared := range shapes {
		shape := ir.Shape(declared...)
		for d, n := range declared {
			if n == -1 {
				shape[d], o.origins = ir.Symbol(len(o.origins)), append(o.origins, originOf(parameters, i, d))
			}
		}
		o.Shapes = append(o.Shapes, shape)
	}
	for range mostReadings {
		g, err := read(o)
		if o = o.next(); o == nil {
			return g, err
		}
	}
	return nil, fmt.Errorf("which sizes are equal is not settled after %d readings", mostReadings)
}

func originOf(parameters []ir.Parameter, arg, dim int) origin {
	if arg >= len(parameters) || dim >= len(parameters[arg].SizeNames) || parameters[arg].SizeNames[dim] == "" {
		return origin{}
	}
	p := parameters[arg]
	return origin{p.SizeNames[dim], fmt.Sprint(p.Type, p.Shape, p.SizeNames, dim)}
}

// Open makes the graph exact for the calls that meet its [ir.Graph.Assumes], and returns the arguments' shapes.
func (b *Builder) Open(o *Opening) [][]ir.Affine {
	o.sizes, b.Sizes.origins, b.Sizes.count = b.Sizes, o.origins, len(o.origins)
	b.Sizes.open = len(o.origins) > 0 || b.Tolerant
	return o.Shapes
}

// IsOpen reports whether questions about symbols are settled by assumptions.
func (b *Builder) IsOpen() bool { return b.Sizes.open }

// next returns the opening with what a reading has learnt, or nil if that is nothing.
func (o *Opening) next() *Opening {
	if o.sizes == nil || len(o.origins) == 0 {
		return nil
	}
	if o.joinLayers(); len(o.sizes.bound) == 0 {
		return nil
	}
	next, renamed := &Opening{}, map[int]ir.Affine{}
	for id, from := range o.origins {
		if _, bound := o.sizes.bound[id]; !bound {
			renamed[id], next.origins = ir.Symbol(len(next.origins)), append(next.origins, from)
		}
	}
	for _, shape := range o.Shapes {
		next.Shapes = append(next.Shapes, each(o.sizes.ResolveAll(shape), func(size ir.Affine) ir.Affine {
			return size.Replace(func(_ ir.TermKind, id int) ir.Affine { return renamed[id] })
		}))
	}
	return next
}

// mostApart is how many sizes of one role may be meant to differ, as the lengths of a query and of two texts.
const mostApart = 3

// joinLayers makes one symbol of many that have one role. Such are the caches of a model's
// layers, which no op needs to be equal, and which would else have kernels of their own.
func (o *Opening) joinLayers() {
	roles := map[string][]int{}
	for id, from := range o.origins {
		if _, bound := o.sizes.bound[id]; !bound && from.role != "" {
			roles[from.role] = append(roles[from.role], id)
		}
	}
	for _, ids := range roles {
		if len(ids) > mostApart {
			for _, id := range ids[1:] {
				o.sizes.bound[id] = ir.Symbol(ids[0])
			}
		}
	}
}

// akin reports whether two sizes follow from the same symbols, or from those of the same names.
func (s *Sizes) akin(x, y ir.Affine) bool {
	return slices.EqualFunc(symbolsFrom(0, x), symbolsFrom(0, y), func(i, j int) bool {
		return i == j || max(i, j) < len(s.origins) && s.origins[i].name != "" && s.origins[i].name == s.origins[j].name
	})
}

// comparesNamesakes reports whether a is the difference of two sizes of one name. If one bounds the other, they are meant to be equal.
func (s *Sizes) comparesNamesakes(a ir.Affine) bool {
	ids := symbolsFrom(0, a)
	if len(ids) != 2 {
		return false
	}
	x, y := ir.Symbol(ids[0]), ir.Symbol(ids[1])
	return s.akin(x, y) && (a.Equal(x.Sub(y)) || a.Equal(y.Sub(x)))
}
