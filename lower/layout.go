package lower

import (
	"slices"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/loop"
	"github.com/lawloom/lawloom/lower/internal/isel"
	"github.com/lawloom/lawloom/lower/internal/x86"
)

// The table of addresses from which functions get their operands begins with the arenas.
// The arguments, the results and the constants follow, and last the places
// in the shared arena that each call works out.
const (
	sharedSlot = iota
	packedSlot
	stagingSlot // the packed buffers that only the prologue reads
	firstArgumentSlot
)

// A layout says where the buffers are.
type layout struct {
	places        map[*loop.Buffer]isel.Place
	args, results int
	constants     []*loop.Buffer
	starts        []ir.Affine // those places
	readByBody    map[*loop.Buffer]bool
	spent         [][]*loop.Buffer // after each kernel of the prologue

	packedBytes, stagingBytes int
}

func layOut(p *loop.Program) layout {
	l := layout{places: map[*loop.Buffer]isel.Place{}, readByBody: map[*loop.Buffer]bool{}}
	for stmt := range p.Body.All {
		switch stmt := stmt.(type) {
		case *loop.Value:
			l.readByBody[stmt.Buffer] = true
		case *loop.Prefetch:
			l.readByBody[stmt.Buffer] = true
		case *loop.Twin:
			for _, b := range stmt.Buffers {
				l.readByBody[b] = true
			}
		}
	}
	for _, port := range portsOf(p) {
		if port.result {
			l.results = max(l.results, port.place+1)
		} else {
			l.args = max(l.args, port.place+1)
		}
	}
	for _, b := range p.Buffers {
		switch b.Kind {
		case loop.Argument:
			l.places[b] = isel.Place{Slot: firstArgumentSlot + b.Place}
		case loop.Result:
			l.places[b] = isel.Place{Slot: firstArgumentSlot + l.args + b.Place}
		case loop.Constant:
			l.places[b] = isel.Place{Slot: firstArgumentSlot + l.args + l.results + len(l.constants)}
			l.constants = append(l.constants, b)
		case loop.Packed:
			if l.places[b] = (isel.Place{Slot: stagingSlot, Aligned: true}); l.readByBody[b] {
				l.places[b] = isel.Place{Slot: packedSlot, Offset: l.packedBytes, Aligned: true}
				l.packedBytes += aligned(b.Len * b.Type.Size())
			}
		case loop.Shared:
			l.places[b] = isel.Place{Slot: sharedSlot, Offset: b.Place, Aligned: true}
		case loop.Private:
			l.places[b] = isel.Place{Slot: isel.PrivateSlot, Offset: b.Place, Aligned: true}
		}
	}
	for _, b := range p.Buffers {
		if b.Shape != nil && b.Kind == loop.Private {
			l.places[b] = isel.Place{Slot: isel.PrivateSlot, Aligned: true}
		} else if b.Shape != nil && b.Kind == loop.Shared {
			if !slices.ContainsFunc(l.starts, b.Start.Equal) {
				l.starts = append(l.starts, b.Start)
			}
			l.places[b] = isel.Place{Slot: l.firstStart() + slices.IndexFunc(l.starts, b.Start.Equal), Aligned: true}
		}
	}
	l.stage(p.Prologue)
	return l
}

// stage places the buffers that only the prologue reads. Each takes the first gap that those still needed leave.
func (l *layout) stage(prologue loop.Block) {
	var live []*loop.Buffer // by their offsets
	end := func(b *loop.Buffer) int { return l.places[b].Offset + aligned(b.Len*b.Type.Size()) }
	l.spent = lastUses(prologue)
	for i, kernel := range prologue {
		for _, b := range buffersOf(kernel) {
			if b.Kind != loop.Packed || l.readByBody[b] || slices.Contains(live, b) {
				continue
			}
			at := 0
			for ; at < len(live) && end(b) > l.places[live[at]].Offset; at++ {
				l.places[b] = isel.Place{Slot: stagingSlot, Offset: end(live[at]), Aligned: true}
			}
			live, l.stagingBytes = slices.Insert(live, at, b), max(l.stagingBytes, end(b))
		}
		live = slices.DeleteFunc(live, func(b *loop.Buffer) bool { return slices.Contains(l.spent[i], b) })
	}
}

func (l layout) firstStart() int { return firstArgumentSlot + l.args + l.results + len(l.constants) }

func aligned(bytes int) int { return (bytes + x86.Alignment - 1) &^ (x86.Alignment - 1) }
