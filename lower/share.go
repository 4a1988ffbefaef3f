package lower

import (
	"cmp"
	"slices"

	"github.com/lawloom/lawloom/ir/loop"
	"github.com/lawloom/lawloom/lower/internal/isel"
)

// Tasks that differ only in where their buffers lie, as those of a model's layers
// do, share one function. So a function is given the addresses of its own operands,
// and is generated once for each fingerprint of all that the passes can see of its task.

// identify gives a unit its operands and its fingerprint.
func (u *unit) identify(places map[*loop.Buffer]isel.Place) {
	d := loop.NewDescriber()
	d.Put(u.quantum, len(u.task.Outer), truth(u.task.Loop != nil))
	for _, v := range u.task.Outer {
		d.Put(d.Variable(v.ID), v.Lo, v.Hi)
	}
	d.Block(u.task.Statements())
	if u.twin != nil {
		all := places
		places = map[*loop.Buffer]isel.Place{}
		for _, b := range d.Buffers {
			places[b] = all[u.twin.Buffers[b]]
		}
	}
	u.operands, u.places = operandsOf(d.Buffers, places)
	for _, b := range d.Buffers {
		place := u.places[b]
		d.Put(int(b.Type), b.Len, place.Slot, place.Offset, truth(place.Aligned))
		if d.Indices(b.Shape...); b.Shape != nil && b.Kind == loop.Private {
			d.Put(b.Place)
			d.Indices(b.Start)
		}
	}
	u.allFails = d.Fails
	u.fingerprint = d.Finish()
}

// adopt takes the function of a compiled unit with the same fingerprint.
func (u *unit) adopt(original *unit) {
	for _, fail := range original.fails {
		u.fails = append(u.fails, u.allFails[slices.Index(original.allFails, fail)])
	}
}

// renameFails gives the function of a twin its own places of failure, in place of its task's.
func (u *unit) renameFails() {
	for i := 0; u.twin != nil && i < len(u.fails); i++ {
		u.fails[i] = u.twin.Fails[u.fails[i]]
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
