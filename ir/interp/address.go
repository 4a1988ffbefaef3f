package interp

import (
	"slices"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/scalar"
)

// An address is element base + offsets[lane] of an array. It is in range in
// every lane, masked or not, unless the array is empty.
type address struct {
	array   *ir.Array
	base    ir.Affine // in the loops that are not lanes
	offsets register
	varies  bool
}

func (c *compiler) requireStatic(a ir.Affine) {
	for _, t := range a.Terms {
		if t.Kind == ir.TermSymbol {
			c.err = c.errorf(unknownSize)
		} else if t.Of != nil {
			c.requireStatic(*t.Of)
		}
	}
}

// separate writes a as the terms that differ between lanes plus those that do not.
func (c *compiler) separate(a ir.Affine) (across, shared ir.Affine) {
	c.requireStatic(a)
	for _, t := range a.Terms {
		if ir.LoopsOf(ir.Affine{Terms: []ir.Term{t}})&c.lanes != 0 {
			across.Terms = append(across.Terms, t)
		}
	}
	return across, a.Sub(across)
}

// index returns the register that holds a, as an I64.
func (c *compiler) index(a ir.Affine) register {
	key := masked{ir.IndexValue(a).Key(), c.everywhere}
	if r, ok := c.done[key]; ok {
		return r
	}
	across, shared := c.separate(a)
	terms, atoms := across.Terms, []register{}
	if len(terms) > 1 && !shared.IsFixed() {
		terms, atoms = []ir.Term{{Coef: 1}}, []register{c.index(across)} // it may be the same all through a batch
	} else {
		for _, t := range terms {
			atoms = append(atoms, c.atom(t))
		}
	}
	out := c.newRegister(!shared.IsFixed() || anyVaries(atoms...))
	c.emit(out.varies, func(m *machine) error {
		sum := m.rows[out.id]
		fill(sum, uint64(shared.Eval(m.point)))
		for i, t := range terms {
			for lane, v := range m.rows[atoms[i].id][:len(sum)] {
				sum[lane] += uint64(t.Coef) * v
			}
		}
		return nil
	})
	c.done[key] = out
	return out
}

// atom returns the register of what a term multiplies.
func (c *compiler) atom(t ir.Term) register {
	if t.Of == nil {
		return register{id: t.ID}
	}
	by := int64(t.By)
	return c.apply(func(out, dividends, _, _ row) {
		for lane, v := range dividends {
			quotient, remainder := int64(v)/by, int64(v)%by
			if remainder < 0 {
				quotient, remainder = quotient-1, remainder+by
			}
			out[lane] = scalar.Select(scalar.Truth(t.Kind == ir.TermMod), uint64(remainder), uint64(quotient))
		}
	}, c.index(*t.Of))
}

// layout returns the contents of t, its sizes, and the stride of each dimension.
func (c *compiler) layout(t *ir.Tensor) (array *ir.Array, sizes, strides []int) {
	sizes, static := t.Sizes()
	strides = make([]int, len(sizes))
	if array = c.values[t]; array == nil {
		array = t.Data
	}
	switch {
	case !static:
		c.err = c.errorf(unknownSize)
	case array == nil:
		c.err = c.errorf("the elements of %s are not given", t.Name)
	case array.Len() > 1: // otherwise one element stands for all
		stride := 1
		for d, size := range slices.Backward(sizes) {
			strides[d] = stride
			stride *= size
		}
	}
	return array, sizes, strides
}

// address returns where t[index] is. Unless the loops' bounds keep it in
// range, it is checked at each point.
func (c *compiler) address(t *ir.Tensor, index []ir.Affine, mask register) address {
	array, sizes, strides := c.layout(t)
	var flat ir.Affine
	for d, a := range index {
		if lo, hi, ok := a.Range(c.stage.Bounds); !ok || lo < 0 || hi >= sizes[d] {
			coordinates := make([]register, len(index))
			for d, a := range index {
				coordinates[d] = c.index(a)
			}
			return c.checkedAddress(t, coordinates, mask)
		}
		flat = flat.Add(a.Times(strides[d]))
	}
	across, shared := c.separate(flat)
	offsets := c.index(across)
	return address{array, shared, offsets, offsets.varies || !shared.IsFixed()}
}

// checkedAddress returns where t[coordinates] is in the lanes of the mask, and
// the first element in the others.
func (c *compiler) checkedAddress(t *ir.Tensor, coordinates []register, mask register) address {
	array, sizes, strides := c.layout(t)
	out := c.newRegister(mask.varies || anyVaries(coordinates...))
	c.emit(out.varies, func(m *machine) error {
		offsets := m.rows[out.id]
		active := m.rows[mask.id][:len(offsets)]
		clear(offsets)
		for d, r := range coordinates {
			size, stride := uint64(sizes[d]), uint64(strides[d])
			for lane, v := range m.rows[r.id][:len(offsets)] {
				if scalar.Truth(v >= size)&active[lane] != 0 {
					return c.errorf("index %d is out of range for a dimension of size %d", int64(v), size)
				}
				offsets[lane] += v * stride & -active[lane]
			}
		}
		return nil
	})
	return address{array: array, offsets: out, varies: out.varies}
}

// load returns the elements at an address. They are volatile if the stage stores to them.
func (c *compiler) load(at address, volatile bool) register {
	out := c.newRegister(at.varies || volatile)
	c.emit(out.varies, func(m *machine) error {
		if len(at.array.Data) > 0 {
			load(m.rows[out.id], at.array, at.base.Eval(m.point), m.rows[at.offsets.id])
		}
		return nil
	})
	return out
}
