package mir

import "slices"

// SinkLoads delays each load until it is needed, so that its register is not
// taken sooner. It stays above a store that may overwrite it, and above any loop
// or branch.
func SinkLoads(f *Func) {
	s := &sinker{delayed: make([]bool, f.Insts)}
	eachBlock(&f.Body, func(b *Block) {
		s.out = (*b)[:0]
		for _, in := range *b {
			switch {
			case in.isLoad() && in.Mem.Index == nil: // or its index would wait in a register
				s.delay(in)
				continue
			case in.isStore():
				s.flush(in.Mem.Region.overlaps)
			case in.Loop != nil || in.Branch != nil:
				s.flush(anyRegion)
			}
			s.place(in)
		}
		s.flush(anyRegion)
	})
}

type sinker struct {
	out     Block // the block so far, in its new order
	delayed []bool
	waiting []Block // the loads that have been delayed, by region
}

func anyRegion(*Region) bool { return true }

func (s *sinker) delay(load *Inst) {
	at := slices.IndexFunc(s.waiting, func(loads Block) bool { return loads[0].Mem.Region == load.Mem.Region })
	if at < 0 {
		at, s.waiting = len(s.waiting), append(s.waiting, nil)
	}
	s.waiting[at], s.delayed[load.ID] = append(s.waiting[at], load), true
}

// place appends an instruction, after the delayed loads that it uses.
func (s *sinker) place(in *Inst) {
	s.delayed[in.ID] = false
	for _, operand := range in.Operands() {
		if operand != nil && s.delayed[operand.ID] {
			s.place(operand)
		}
	}
	s.out = append(s.out, in)
}

// flush places the loads that are still delayed from some regions.
func (s *sinker) flush(due func(*Region) bool) {
	s.waiting = slices.DeleteFunc(s.waiting, func(loads Block) bool {
		if !due(loads[0].Mem.Region) {
			return false
		}
		for _, load := range loads {
			if s.delayed[load.ID] {
				s.place(load)
			}
		}
		return true
	})
}
