package mir

import "slices"

// Meter gives a function safepoints, so that it pauses after about a quantum of work.
//
// Work is counted in instructions. A function starts with a quantum of it as
// fuel, and pays in advance: on entering a loop, for all the iterations, and on
// entering a long arm of a branch. When the fuel runs out it pauses, and goes on
// with a new quantum. A loop whose iterations could cost much of one runs them a
// strip at a time, and pays for each.
//
// So the body of a loop holds nothing for the loop's own sake, and what is short
// holds nothing at all: it is paid for with whatever lies around it.
func Meter(f *Func, quantum int) {
	m := meter{Func: f, quantum: quantum, strip: quantum / 4, shortLoop: quantum / 128, shortArm: quantum / 1024}
	m.block(f.Body)
}

type meter struct {
	*Func
	quantum, strip, shortLoop, shortArm int // amounts of work
}

// block returns the most work that no safepoint within it pays for.
func (m meter) block(b Block) int {
	work := len(b)
	for _, in := range b {
		switch {
		case in.Loop != nil:
			work += m.loop(in.Loop)
		case in.Branch != nil:
			work += max(m.arm(&in.Branch.Then, in.Branch.Rare), m.arm(&in.Branch.Else, false))
		}
	}
	return min(work, m.quantum)
}

func (m meter) loop(loop *Loop) int {
	work := m.block(loop.Body) + 2 // the count and the jump
	if loop.Trips <= m.shortLoop/work {
		return max(loop.Trips, 0) * work
	}
	loop.Work, m.Fuel = int32(work), int32(m.quantum)
	if strip := max(m.strip/work, 1); loop.Trips > strip {
		loop.Strip = int32(strip)
	}
	return 0
}

// arm is strict about what is short, since the code around it pays even when it is not taken.
func (m meter) arm(arm *Block, rare bool) int {
	work := m.block(*arm)
	if work <= m.shortArm && (!rare || work <= m.shortArm/8) {
		return work
	}
	*arm = slices.Insert(*arm, 0, &Inst{Kind: Pay, Imm: int32(work), ID: int32(m.Insts)})
	m.Insts, m.Fuel = m.Insts+1, int32(m.quantum)
	return 0
}
