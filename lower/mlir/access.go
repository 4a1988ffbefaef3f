package mlir

import (
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/loop"
)

// stored returns the type of a buffer's elements. Upstream packs a vector of i1
// into bits and a memref of them into bytes, so one cannot be loaded from the other.
func stored(t ir.DType) ir.DType {
	if t == ir.I1 {
		return ir.I8
	}
	return t
}

func (l *loops) fromStored(x value, t ir.DType) value { return l.cast(ir.OpConvertU, x, t) }

func (l *loops) maskOf(a loop.Access, t typ) value {
	if a.Mask == nil {
		return l.splat(t.of(ir.I1), 1)
	}
	return l.values[a.Mask]
}

// position returns where lane 0 of an access is, plus a distance.
func (l *loops) position(a loop.Access, distance int) string {
	sum := ""
	for _, s := range a.Scaled {
		pitch, _ := l.volume(s.By)
		sum = l.plus(sum, l.indexOp("muli", l.index(s.Offset), pitch))
	}
	if sum == "" {
		return l.index(a.Offset.Plus(distance))
	}
	return l.plus(l.plus(sum, l.index(a.Offset.Plus(-a.Offset.Const))), l.number(a.Offset.Const+distance))
}

// steps returns how far each lane of an access is from the first.
func (l *loops) steps(a loop.Access, t typ) value {
	t = t.of(ir.I64)
	steps := l.ramp(t, 0, a.Stride)
	for _, s := range a.Scaled {
		if s.Stride != 0 {
			pitch, _ := l.volume(s.By)
			steps = l.plain(ir.OpAdd, steps, l.plain(ir.OpMul, l.ramp(t, 0, s.Stride), l.fromIndex(pitch, t)))
		}
	}
	return steps
}

func (l *loops) load(a loop.Access, t typ) value {
	var mask value
	if a.Mask != nil {
		mask = l.values[a.Mask]
	}
	// picks returns the lanes of a shuffle.
	picks := func(lane func(int) int) []int {
		pick := make([]int, t.lanes)
		for i := range pick {
			pick[i] = lane(i)
		}
		return pick
	}
	// run loads the elements from some way past the first. Its lane i is the access's lane(i), or none if that is -1.
	run := func(distance int, lane func(int) int) value {
		var own value
		if a.Mask != nil {
			own = l.shuffle(mask, l.splat(mask.typ, 0), picks(func(i int) int { return (lane(i) + t.lanes + 1) % (t.lanes + 1) }))
		}
		return l.contiguous(a, distance, own, t)
	}
	last := t.lanes - 1
	switch {
	case !a.IsEven() && last > 0:
	case a.Stride == 1 || last == 0:
		return l.contiguous(a, 0, mask, t)
	case a.Stride == 0 && a.Mask == nil:
		b := l.buffers[a.Buffer]
		return value{l.pure("vector.broadcast %s : %s to %s", l.op("memref.load %s[%s] : %s", b.name, l.position(a, 0), b.typ), t.elem, t), t}
	case a.Stride == 0:
		some := value{l.pure("vector.broadcast %s : i1 to vector<1xi1>", l.some(mask)), typ{ir.I1, 1}}
		one := l.contiguous(a, 0, some, typ{t.elem, 1})
		return l.plain(ir.OpSelect, mask, l.shuffle(one, one, make([]int, t.lanes)), l.splat(t, 0))
	case a.Stride == -1:
		mirror := func(i int) int { return last - i }
		x := run(-last, mirror)
		return l.shuffle(x, x, picks(mirror))
	case a.Stride == 2: // the second run starts one early, so as not to pass the last element
		evens := func(first int) func(int) int {
			return func(i int) int { return (first+i)/2 | -((first + i) % 2) }
		}
		return l.shuffle(run(0, evens(0)), run(last, evens(last)), picks(func(i int) int { return 2*i + 2*i/t.lanes }))
	}
	return l.gather(a, l.steps(a, t), t)
}

// contiguous loads neighbouring elements from some way past the first of an access. The mask may have no name.
func (l *loops) contiguous(a loop.Access, distance int, mask value, t typ) value {
	b, at := l.buffers[a.Buffer], l.position(a, distance)
	if mask.name == "" {
		return value{l.op("vector.load %s[%s] : %s, %s", b.name, at, b.typ, t), t}
	}
	return value{l.op("vector.maskedload %s[%s], %s, %s : %s, %s, %s into %[7]s", b.name, at, mask, l.splat(t, 0), b.typ, mask.typ, t), t}
}

func (l *loops) gather(a loop.Access, offsets value, t typ) value {
	b, mask := l.buffers[a.Buffer], l.maskOf(a, t)
	return value{l.op("vector.gather %s[%s] [%s], %s, %s : %s, %s, %s, %s into %[9]s",
		b.name, l.position(a, 0), offsets, mask, l.splat(t, 0), b.typ, offsets.typ, mask.typ, t), t}
}

// store drops the hint that the data will not be read soon: it needs an alignment that nobody has promised.
func (l *loops) store(s *loop.Store) {
	x := l.cast(ir.OpConvertU, l.values[s.Value], stored(s.Buffer.Type))
	b, at := l.buffers[s.Buffer], l.position(s.Access, 0)
	var mask value
	if s.Mask != nil {
		mask = l.values[s.Mask]
	}
	if s.Stride == 0 && s.IsEven() && x.lanes > 1 {
		if x = l.shuffle(x, x, []int{0}); s.Mask != nil {
			mask = l.shuffle(mask, mask, []int{0})
		}
	}
	switch {
	case (s.Stride != 1 || !s.IsEven()) && x.lanes > 1:
		offsets, mask := l.steps(s.Access, x.typ), l.maskOf(s.Access, x.typ)
		l.line("vector.scatter %s[%s] [%s], %s, %s : %s, %s, %s, %s", b.name, at, offsets, mask, x, b.typ, offsets.typ, mask.typ, x.typ)
	case s.Mask != nil:
		l.line("vector.maskedstore %s[%s], %s, %s : %s, %s, %s", b.name, at, mask, x, b.typ, mask.typ, x.typ)
	default:
		l.line("vector.store %s, %s[%s] : %s, %s", x, b.name, at, b.typ, x.typ)
	}
}
