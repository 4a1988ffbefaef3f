package regalloc

import (
	"slices"
	"strings"
	"testing"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/lower/internal/mir"
	"github.com/lawloom/lawloom/lower/internal/x86"
)

// crowded returns a function that pauses in a loop with more sums than AVX2 has registers, and stores them.
func crowded() *mir.Func {
	f := &mir.Func{}
	value := func(in mir.Inst) *mir.Inst {
		in.ID, f.Insts = int32(f.Insts), f.Insts+1
		return &in
	}
	param := func(r x86.Reg) *mir.Inst { return value(mir.Inst{Kind: mir.Param, Class: mir.Integer, Imm: int32(r)}) }
	base, count := param(x86.RDI), param(x86.R8)
	at := func(i int) mir.Address {
		return mir.Address{Base: base, Disp: int32(32 * i), Region: &mir.Region{End: 1}}
	}
	left := value(mir.Inst{Kind: mir.Carried, Class: mir.Integer})
	loop := &mir.Loop{Carries: []*mir.Carry{{State: left, Init: count, Next: left, Step: -1}}, Trips: 1 << 20}
	f.Body = mir.Block{base, count}
	var stores mir.Block
	for i := range 20 {
		vector := mir.Inst{Kind: mir.Carried, Class: mir.Vector, Size: 32}
		c := &mir.Carry{State: value(vector), Exit: value(vector)}
		c.Init = value(mir.Inst{Op: x86.Vmovups, Class: mir.Vector, Size: 32, Width: 32, Mem: at(i)})
		c.Next = value(mir.Inst{Op: x86.Vsub[0], Class: mir.Vector, Size: 32, Width: 32, Args: [3]*mir.Inst{c.State, c.Init}})
		f.Body, loop.Body, loop.Carries = append(f.Body, c.Init), append(loop.Body, c.Next), append(loop.Carries, c)
		stores = append(stores, value(mir.Inst{Op: x86.VmovupsStore, Width: 32, Mem: at(i), Args: [3]*mir.Inst{c.Exit}}))
	}
	f.Body = slices.Concat(f.Body, mir.Block{value(mir.Inst{Kind: mir.Repeat, Loop: loop})}, stores)
	mir.Prune(f)
	mir.Meter(f, 1000)
	return f
}

// Each vector instruction of this function matters: its loads, sums, spills, and what it saves at a pause.
func TestVerifyFindsAnyWrongRegister(t *testing.T) {
	f := crowded()
	code, _, _ := Allocate(f, ir.AVX2, nil)
	if err := Verify(f, code); err != nil {
		t.Fatal(err)
	}
	spills := 0
	for i, in := range code {
		at := slices.IndexFunc(in.Regs[:], func(r x86.Reg) bool { return r >= x86.V0 })
		if at < 0 {
			continue
		}
		if in.Mem.Base == x86.RSP {
			spills++
		}
		broken := slices.Clone(code)
		if broken[i].Regs[at] = x86.V0 + 20; Verify(f, broken) == nil {
			t.Errorf("%s passes in place of instruction %d, %s", &broken[i], i, &in)
		}
	}
	if spills == 0 {
		t.Error("nothing was spilled")
	}
}

func TestVerifyFindsBrokenMachineIR(t *testing.T) {
	if err := mir.Verify(crowded(), ir.AVX2); err != nil {
		t.Fatal(err)
	}
	for want, spoil := range map[string]func(f *mir.Func, loop *mir.Loop, store *mir.Inst){
		"is not visible":      func(_ *mir.Func, l *mir.Loop, store *mir.Inst) { store.Args[0] = l.Body[0] },
		"the wrong class":     func(f *mir.Func, _ *mir.Loop, store *mir.Inst) { store.Args[0] = f.Body[0] },
		"defined twice":       func(f *mir.Func, _ *mir.Loop, store *mir.Inst) { f.Body = append(f.Body, store) },
		"the instruction set": func(_ *mir.Func, l *mir.Loop, _ *mir.Inst) { l.Body[0].Op = x86.Vrange[0] },
		"needs an address":    func(_ *mir.Func, l *mir.Loop, _ *mir.Inst) { l.Body[0].Args[1] = nil },
		"another carry's":     func(_ *mir.Func, l *mir.Loop, _ *mir.Inst) { l.Carries[1].Next = l.Carries[2].State },
	} {
		f := crowded()
		spoil(f, f.Body[slices.IndexFunc(f.Body, func(in *mir.Inst) bool { return in.Loop != nil })].Loop, f.Body[len(f.Body)-1])
		if err := mir.Verify(f, ir.AVX2); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
