package mlir

import (
	"fmt"
	"strconv"

	"github.com/lawloom/lawloom/ir"
)

// An array is a value of a tensor type.
type array struct {
	name, elem string
	shape      []ir.Affine
	// blocked is the dimension of which it holds only the current block, plus 1.
	blocked int
	stated  string // its type, in place of a shape, if the source gives it
}

func (a array) String() string { return a.name }

func (a array) typ() string {
	if a.stated != "" {
		return a.stated
	}
	return Value{Kind: "tensor", Elem: a.elem, Shape: each(a.shape, staticSize)}.Type()
}

func staticSize(size ir.Affine) int {
	if !size.IsFixed() {
		return -1
	}
	return size.Const
}

// mixed spells a size as digits if it can.
func (w *writer) mixed(size ir.Affine) string {
	if size.IsFixed() {
		return strconv.Itoa(size.Const)
	}
	return w.index(size)
}

func (t *tensors) empty(elem string, shape []ir.Affine) array {
	a := array{elem: elem, shape: shape}
	a.name = t.pure("tensor.empty(%s) : %s", list(t.dynamicSizes(Value{Shape: each(shape, staticSize)}, shape)), a.typ())
	return a
}

// get returns a tensor's value. A constant is one of the splats and the few numbers that a region has looked into.
func (t *tensors) get(x *ir.Tensor) array {
	if x.Data == nil {
		return t.current[x]
	}
	elements := make([]string, x.Data.Len())
	for i := range elements {
		elements[i] = literal(x.Type, x.Data.Bits(i))
	}
	a, text := array{elem: x.Type.String(), shape: x.Shape}, list(elements)
	if len(elements) != 1 {
		a.shape, text = ir.Shape(len(elements)), "["+text+"]"
	}
	a.name = t.constant(fmt.Sprintf("dense<%s> : %s", text, a.typ()))
	return t.reshape(a, x.Shape)
}

// reshape returns the same elements in another shape.
func (t *tensors) reshape(a array, shape []ir.Affine) array {
	if ir.SameIndex(a.shape, shape) {
		return a
	}
	all := func(rank int) string {
		dims := make([]string, rank)
		for d := range dims {
			dims[d] = strconv.Itoa(d)
		}
		return "[[" + list(dims) + "]]"
	}
	flat, to := a, array{elem: a.elem, shape: shape}
	if len(a.shape) != 1 {
		count, dynamic := t.volume(a.shape)
		n, _ := strconv.Atoi(count)
		if flat.shape = ir.Shape(n); dynamic {
			flat.shape = []ir.Affine{ir.Var(blockLength)} // any size that is not fixed
		}
		if len(a.shape) == 0 {
			flat.name = t.pure("tensor.expand_shape %s [] output_shape [1] : %s into %s", a, a.typ(), flat.typ())
		} else {
			flat.name = t.pure("tensor.collapse_shape %s %s : %s into %s", a, all(len(a.shape)), a.typ(), flat.typ())
		}
	}
	switch len(shape) {
	case 0:
		to.name = t.pure("tensor.collapse_shape %s [] : %s into %s", flat, flat.typ(), to.typ())
	case 1:
		to.name = flat.name
	default:
		to.name = t.pure("tensor.expand_shape %s %s output_shape [%s] : %s into %s", flat, all(len(shape)), list(each(shape, t.mixed)), flat.typ(), to.typ())
	}
	return to
}

// respelled returns an array with its elements in another spelling of their type.
func (t *tensors) respelled(a array, elem string) array {
	if a.elem == elem {
		return a
	}
	index := ir.Vars(len(a.shape))
	return t.generic(len(index), 0, []operand{{a, index}}, []operand{{t.empty(elem, a.shape), index}}, func(elements []string) []string {
		return []string{t.respell(elements[0], a.elem, elem)}
	})[0]
}

func (t *tensors) argument(v Value, shape []ir.Affine, x *ir.Tensor) array {
	a := array{name: v.Name, elem: v.Elem, shape: shape}
	if v.Kind == "" {
		a.name = t.op("tensor.from_elements %s : %s", v.Name, a.typ())
	} else if a.typ() != v.Type() {
		a.name = t.op("tensor.cast %s : %s to %s", v.Name, v.Type(), a.typ())
	}
	return t.reshape(t.respelled(a, x.Type.String()), x.Shape)
}

func (t *tensors) result(v Value, shape []ir.Affine, a array) {
	if a = t.respelled(t.reshape(a, shape), v.Elem); v.Kind == "" {
		t.line("%s = tensor.extract %s[] : %s", v.Name, a, a.typ())
	} else {
		t.line("%s = tensor.cast %s : %s to %s", v.Name, a, a.typ(), v.Type())
	}
}
