package mir

import (
	"slices"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/lower/internal/x86"
)

// A stretch follows a walk through straight-line code, to tell whether an
// earlier instruction can move down into its only user.
type stretch struct {
	now, start int
	at         []int           // the position of each instruction so far, by ID
	stored     map[*Region]int // and of the stretch's last store to each region
}

// eachInStretch calls visit for each machine instruction. It needs the counts of [Prune].
func eachInStretch(f *Func, visit func(*stretch, *Inst)) {
	s := &stretch{at: make([]int, f.Insts), stored: map[*Region]int{}}
	eachBlock(&f.Body, func(b *Block) {
		s.begin()
		for _, in := range *b {
			s.now++
			switch in.Kind {
			case Machine:
				visit(s, in)
				s.at[in.ID] = s.now
				if in.isStore() {
					s.stored[in.Mem.Region] = s.now
				}
			case Repeat, Choose:
				s.begin()
			default:
			}
		}
	})
}

func (s *stretch) begin() {
	s.start = s.now
	clear(s.stored)
}

// movable reports whether in is unmasked, used once, and would give the same result here.
func (s *stretch) movable(in *Inst) bool {
	if in == nil || in.Uses != 1 || in.Mask != nil || s.at[in.ID] <= s.start {
		return false
	}
	for region, at := range s.stored {
		if at > s.at[in.ID] && in.isLoad() && region.overlaps(in.Mem.Region) {
			return false
		}
	}
	return true
}

// MergeMasks lets an instruction apply a mask itself, in place of the blend or
// the conjunction that follows it.
func MergeMasks(f *Func) {
	eachInStretch(f, func(s *stretch, in *Inst) {
		switch in.Op {
		case x86.Vblendm[0], x86.Vblendm[1]:
			s.mergeBlend(in)
		case x86.Kand:
			for i, test := range in.Args[:2] {
				if s.movable(test) && test.Op.Compares {
					in.becomeMasked(test, in.Args[1-i])
					return
				}
			}
		}
	})
}

func (s *stretch) mergeBlend(blend *Inst) {
	merges := func(computed, kept *Inst) bool {
		return s.movable(computed) && computed.Op.Lane() == blend.Op.Lane() && computed.Width == blend.Width &&
			(!computed.Op.Tied || kept.IsZero() || computed.canOverwrite(kept))
	}
	kept, computed, mask := blend.Args[0], blend.Args[1], blend.Mask
	if !merges(computed, kept) {
		if !merges(kept, computed) || !s.movable(mask) || !mask.Op.Compares {
			return
		}
		kept, computed = computed, kept
		mask.Imm ^= x86.Negated
	}
	blend.becomeMasked(computed, mask)
	if blend.Zero = kept.IsZero(); !blend.Zero {
		blend.Merge = kept
	}
}

func (in *Inst) becomeMasked(model, mask *Inst) {
	in.Op, in.Width, in.Args, in.Imm, in.Mask = model.Op, model.Width, model.Args, model.Imm, mask
}

// canOverwrite reports whether some form of a tied op writes its result over v.
func (in *Inst) canOverwrite(v *Inst) bool {
	return slices.ContainsFunc(in.Op.Forms, func(form x86.Form) bool { return in.Reordered(form)[0] == v })
}

// FoldLoads turns a load or a broadcast that is used once into a memory operand of its user.
func FoldLoads(f *Func, isa ir.ISA) {
	eachInStretch(f, func(s *stretch, in *Inst) {
		if in.Mem.Exists() {
			return
		}
		for _, form := range in.Op.Forms {
			args, at := in.Reordered(form), form.Op.MemorySource()
			if at < 0 || !s.movable(args[at]) || !args[at].isLoad() || form.Op.Tied && in.Merge != nil && args[0] != in.Merge {
				continue
			}
			load := args[at]
			whole, repeated := load.covers(form.Op, in.Width), isa == ir.AVX512 && load.broadcasts(form.Op.Broadcast)
			if whole || repeated {
				args[at] = nil
				in.Op, in.Args, in.Mem = form.Op, args, load.Mem
				in.Mem.Broadcast = repeated
				return
			}
		}
	})
}

// covers reports whether in is a plain load of all that op would read.
func (in *Inst) covers(op *x86.Op, width uint8) bool {
	plain := in.Op == x86.Vmovups || slices.Contains(x86.LoadLow[:], in.Op)
	return plain && op.MemoryBytes(int(width)) <= in.Op.MemoryBytes(int(in.Width))
}

// broadcasts reports whether in repeats an element of that size.
func (in *Inst) broadcasts(size int) bool {
	return slices.Contains(x86.Broadcast[:], in.Op) && in.Op.MemoryBytes(0) == size
}
