package mir

import "slices"

// Prune removes the values and carries that no effect depends on, and counts
// the uses of the rest.
func Prune(f *Func) {
	p := pruner{uses: make([]int32, f.Insts), carries: make([]*Carry, f.Insts)}
	eachBlock(&f.Body, p.findRoots)
	for len(p.work) > 0 {
		in := p.work[len(p.work)-1]
		p.work = p.work[:len(p.work)-1]
		p.useOperands(in)
	}
	eachBlock(&f.Body, p.sweep)
}

type pruner struct {
	uses    []int32
	carries []*Carry // by the ID of the State, and of the Exit
	work    []*Inst  // needed, but not yet followed
}

func (p *pruner) findRoots(b *Block) {
	for _, in := range *b {
		if in.Class == None {
			p.use(in)
		}
		if in.Loop != nil {
			p.use(in.Loop.Carries[0].State)
			for _, c := range in.Loop.Carries {
				if p.carries[c.State.ID] = c; c.Exit != nil {
					p.carries[c.Exit.ID] = c
				}
			}
		}
	}
}

func (p *pruner) use(in *Inst) {
	if p.uses[in.ID]++; p.uses[in.ID] == 1 {
		p.work = append(p.work, in)
	}
}

func (p *pruner) useOperands(in *Inst) {
	if in.Kind != Carried {
		for _, operand := range in.Operands() {
			if operand != nil {
				p.use(operand)
			}
		}
	} else if c := p.carries[in.ID]; in == c.Exit {
		p.use(c.State)
	} else {
		p.use(c.Init)
		p.use(c.Next)
	}
}

func (p *pruner) sweep(b *Block) {
	*b = slices.DeleteFunc(*b, func(in *Inst) bool {
		if in.Loop != nil {
			in.Loop.Carries = slices.DeleteFunc(in.Loop.Carries, func(c *Carry) bool { return p.uses[c.State.ID] == 0 })
		}
		in.Uses = p.uses[in.ID]
		return in.Uses == 0
	})
}
