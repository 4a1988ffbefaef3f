package lower

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"slices"
	"sync"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/loop"
	"github.com/lawloom/lawloom/lower/internal/isel"
)

// Tasks that differ only in where their buffers lie, as those of a model's layers
// do, share one function. So a function is given the addresses of its own operands,
// and is generated once for each fingerprint: a hash of all that the passes can
// see of its task, with buffers, variables and values numbered as they appear.
type fingerprint [sha256.Size]byte

// A describer writes out a task for its fingerprint.
type describer struct {
	text    []byte
	vars    map[int]int
	values  map[*loop.Value]int
	numbers map[*loop.Buffer]int
	buffers []*loop.Buffer
	fails   []*loop.Fail
}

var describers = sync.Pool{New: func() any {
	return &describer{vars: map[int]int{}, values: map[*loop.Value]int{}, numbers: map[*loop.Buffer]int{}}
}}

func (d *describer) recycle() {
	clear(d.vars)
	clear(d.values)
	clear(d.numbers)
	d.text, d.buffers, d.fails = d.text[:0], nil, nil
	describers.Put(d)
}

// identify gives a unit its operands and its fingerprint.
func (u *unit) identify(places map[*loop.Buffer]isel.Place) {
	d := describers.Get().(*describer)
	defer d.recycle()
	d.put(u.quantum, len(u.task.Outer), truth(u.task.Loop != nil))
	for _, v := range u.task.Outer {
		d.put(d.variable(v.ID), v.Lo, v.Hi)
	}
	d.block(u.task.Statements())
	u.operands, u.places = operandsOf(d.buffers, places)
	for _, b := range d.buffers {
		place := u.places[b]
		d.put(int(b.Type), b.Len, place.Slot, place.Offset, truth(place.Aligned))
		if d.indices(b.Shape...); b.Shape != nil && b.Kind == loop.Private {
			d.put(b.Place)
			d.indices(b.Start)
		}
	}
	u.fingerprint, u.allFails = sha256.Sum256(d.text), d.fails
}

// adopt takes the function of a compiled unit with the same fingerprint.
func (u *unit) adopt(original *unit) {
	for _, fail := range original.fails {
		u.fails = append(u.fails, u.allFails[slices.Index(original.allFails, fail)])
	}
}

// operandsOf returns the addresses that a function needs for some buffers, and the buffers' places
// by those. Different operands are taken to be apart, so an arena in which any two buffers overlap is one operand.
func operandsOf(buffers []*loop.Buffer, places map[*loop.Buffer]isel.Place) (operands []isel.Place, own map[*loop.Buffer]isel.Place) {
	inOrder := slices.SortedFunc(slices.Values(buffers), func(a, b *loop.Buffer) int {
		return cmp.Or(places[a].Slot-places[b].Slot, places[a].Offset-places[b].Offset)
	})
	whole := map[int]bool{}
	for i := 1; i < len(inOrder); i++ {
		b, next := inOrder[i-1], places[inOrder[i]]
		if next.Slot == places[b].Slot && next.Offset < places[b].Offset+max(b.Len*b.Type.Size(), 1) {
			whole[next.Slot] = true
		}
	}
	own, numbers := map[*loop.Buffer]isel.Place{}, map[isel.Place]int{}
	for _, b := range buffers {
		place := places[b]
		if place.Slot != isel.PrivateSlot {
			operand := isel.Place{Slot: place.Slot}
			if !whole[place.Slot] {
				operand.Offset, place.Offset = place.Offset, 0
			}
			if _, known := numbers[operand]; !known {
				numbers[operand], operands = len(operands), append(operands, operand)
			}
			place.Slot = numbers[operand]
		}
		own[b] = place
	}
	return operands, own
}

func truth(b bool) int {
	if b {
		return 1
	}
	return 0
}

func (d *describer) put(numbers ...int) {
	text := d.text
	for _, n := range numbers {
		text = binary.AppendVarint(text, int64(n))
	}
	d.text = text
}

// numberOf returns the number of a key, which is the next if it is new.
func numberOf[K comparable](numbers map[K]int, key K) int {
	n, known := numbers[key]
	if !known {
		n = len(numbers)
		numbers[key] = n
	}
	return n
}

func (d *describer) variable(id int) int { return numberOf(d.vars, id) }

func (d *describer) value(v *loop.Value) int {
	if v == nil {
		return -1
	}
	return numberOf(d.values, v)
}

func (d *describer) buffer(b *loop.Buffer) int {
	if b == nil {
		return -1
	}
	n := numberOf(d.numbers, b)
	if n == len(d.buffers) {
		d.buffers = append(d.buffers, b)
	}
	return n
}

func (d *describer) indices(indices ...ir.Affine) {
	d.put(len(indices))
	for _, a := range indices {
		d.put(a.Const, len(a.Terms))
		for _, t := range a.Terms {
			switch d.put(int(t.Kind), t.Coef, t.By); t.Kind {
			case ir.TermVar:
				d.put(d.variable(t.ID))
			case ir.TermSymbol:
				d.put(t.ID)
			default:
				d.indices(*t.Of)
			}
		}
	}
}

func (d *describer) access(a *loop.Access) {
	d.put(d.buffer(a.Buffer), a.Stride, d.value(a.Mask), len(a.Scaled))
	d.indices(a.Offset)
	for _, s := range a.Scaled {
		d.put(s.Stride)
		d.indices(s.Offset)
		d.indices(s.By...)
	}
}

func (d *describer) block(b loop.Block) {
	d.put(len(b))
	for _, stmt := range b {
		d.statement(stmt)
	}
}

func (d *describer) statement(stmt loop.Stmt) {
	switch s := stmt.(type) {
	case *loop.Value:
		d.put('v', d.value(s), int(s.Kind), int(s.Type.Elem), s.Type.Lanes, int(s.Op), int(s.Bits), truth(s.Adjacent), len(s.Args), len(s.Pick))
		for _, arg := range s.Args {
			d.put(d.value(arg))
		}
		d.put(s.Pick...)
		d.access(&s.Access)
	case *loop.Let:
		d.put('l', d.variable(s.Var), int(s.Op), d.value(s.From))
		d.indices(s.Of...)
	case *loop.Store:
		d.put('s', d.value(s.Value), truth(s.Streaming))
		d.access(&s.Access)
	case *loop.Prefetch:
		d.put('p', d.buffer(s.Buffer), truth(s.Far))
		d.indices(s.Offset)
	case *loop.For:
		d.put('f', d.variable(s.Var), len(s.Carries))
		d.indices(s.Lo, s.Hi)
		for _, c := range s.Carries {
			d.put(d.value(c.State), d.value(c.Init), d.value(c.Next))
		}
		d.block(s.Body)
	case *loop.If:
		d.put('i', d.value(s.Any))
		d.indices(s.Conds...)
		d.block(s.Then)
		d.block(s.Else)
	case *loop.Fail:
		d.put('x')
		d.fails = append(d.fails, s)
	}
}
