package mlir

import (
	"errors"
	"maps"
	"slices"
	"strconv"

	"github.com/lawloom/lawloom/ir"
)

// bindSizes gives each symbol its value: a dimension of an argument, or what the
// source computes from those. The code would run past an argument that is
// shorter than the ops require, so their other dimensions are asserted.
func (w *writer) bindSizes(r *Region) error {
	type dimension struct {
		name, arg string
		want      ir.Affine
	}
	var others []dimension
	for i, v := range r.Args {
		for d, want := range r.Graph.Args[i].Shape {
			if v.Shape[d] >= 0 {
				continue
			}
			name := w.op("%s.dim %s, %s : %s", v.Kind, v.Name, w.number(d), v.Type())
			if len(want.Terms) == 1 && want.Equal(ir.Symbol(want.Terms[0].ID)) && w.symbols[want.Terms[0].ID] == "" {
				w.symbols[want.Terms[0].ID] = name
			} else {
				others = append(others, dimension{name, v.Name, want})
			}
		}
	}
	for _, id := range slices.Sorted(maps.Keys(r.Sizes)) {
		if w.symbols[id] != "" {
			continue
		}
		size, ok := w.scalar(r, r.Sizes[id], map[ir.Key]value{})
		if !ok {
			return errors.New("a size depends on the elements of a tensor")
		}
		w.symbols[id] = w.respell(size.name, "i64", "index")
	}
	for _, d := range others {
		w.assert(w.pure("arith.cmpi eq, %s, %s : index", d.name, w.index(d.want)), "a size of "+d.arg+" does not match the ops that use it")
	}
	return nil
}

// scalar computes an expression of the sizes so far and the scalar arguments, if it is one.
func (w *writer) scalar(r *Region, e *ir.Expr, done map[ir.Key]value) (x value, ok bool) {
	if x, ok = done[e.Key()]; ok {
		return x, true
	}
	t, args := typ{elem: e.Type}, make([]value, len(e.Args))
	for i, arg := range e.Args {
		if args[i], ok = w.scalar(r, arg, done); !ok {
			return x, false
		}
	}
	switch i := slices.IndexFunc(r.Graph.Args, func(p ir.Port) bool { return p.Tensor == e.Tensor }); {
	case e.Op == ir.OpConst:
		x = w.splat(t, e.Bits)
	case e.Op == ir.OpIndex:
		ok = true
		if e.Index[0].EachSymbol(func(id int) { ok = ok && w.symbols[id] != "" }); !ok {
			return x, false
		}
		x = w.fromIndex(w.index(e.Index[0]), t)
	case e.Op == ir.OpRead && i >= 0 && r.Args[i].Kind == "":
		x = value{w.respell(r.Args[i].Name, r.Args[i].Elem, t.String()), t}
	case e.Op < ir.OpAdd:
		return x, false
	case e.Op.IsCast():
		x = w.cast(e.Op, args[0], e.Type)
	default:
		x = w.plain(e.Op, args...)
	}
	done[e.Key()] = x
	return x, true
}

// volume returns the number of elements in a shape: in digits, or the name of a value if it is dynamic.
func (w *writer) volume(shape []ir.Affine) (count string, dynamic bool) {
	fixed := 1
	for _, size := range shape {
		switch {
		case size.IsFixed():
			fixed *= size.Const
		case count == "":
			count = w.index(size)
		default:
			count = w.indexOp("muli", count, w.index(size))
		}
	}
	switch {
	case count == "":
		return strconv.Itoa(fixed), false
	case fixed != 1:
		count = w.indexOp("muli", count, w.number(fixed))
	}
	return count, true
}

func sizeInType(count string, dynamic bool) string {
	if dynamic {
		return "?"
	}
	return count
}

// dynamicSizes returns the sizes of a shape that the type of v leaves open.
func (w *writer) dynamicSizes(v Value, shape []ir.Affine) (sizes []string) {
	for d, size := range v.Shape {
		if size < 0 {
			sizes = append(sizes, w.index(shape[d]))
		}
	}
	return sizes
}
