package x86

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"golang.org/x/arch/x86/x86asm"

	"github.com/lawloom/lawloom/internal/testkit/upstream"
	"github.com/lawloom/lawloom/ir"
)

const samplesPerRow = 60

func oneOf[T any](rng *rand.Rand, choices ...T) T { return choices[rng.IntN(len(choices))] }

// sample returns a row with random operands, all of them distinct.
func sample(rng *rand.Rand, op *Op) Inst {
	in := Inst{Op: op, Width: uint8(oneOf(rng, op.widths...))}
	vectors := rng.Perm(16)
	if op.evex && rng.IntN(2) == 0 {
		vectors = rng.Perm(32)
	}
	general := func() Reg { return RAX + Reg(rng.IntN(16)) }
	for i, o := range op.operands {
		switch {
		case o.field == 'M' || o.field == 'T' || o.isRM() && o.field != 'U' && rng.IntN(2) == 0:
			unit := int32(1) << rng.IntN(7)
			in.Mem = Mem{Base: general(), Scale: 1 << rng.IntN(4), Disp: oneOf[int32](rng, 0, 1, -1, 127, 128, -128, -129, 1<<20) * unit}
			in.Mem.Broadcast = op.evex && op.Broadcast != 0 && rng.IntN(2) == 0
			if index := general(); o.field == 'T' {
				in.Mem.Index = V0 + Reg(vectors[i])
			} else if index != RSP && rng.IntN(2) == 0 {
				in.Mem.Index = index
			}
		case o.isVector():
			in.Regs[i] = V0 + Reg(vectors[i])
		case o.size == 'k':
			in.Regs[i] = K0 + Reg(rng.IntN(8))
		default:
			in.Regs[i] = general()
		}
	}
	gathers := slices.Contains(slices.Concat(KgatherD[:], KgatherQ[:]), op)
	moves := slices.Contains(slices.Concat(MaskedLoad[:], MaskedStore[:], Broadcast[:]), op)
	if gathers || op.evex && (moves || op.Broadcast != 0) && rng.IntN(2) == 0 {
		in.Mask = K0 + 1 + Reg(rng.IntN(7))
		in.Zero = !gathers && in.Regs[0] >= V0 && rng.IntN(2) == 0
	}
	if in.Imm = 2 + rng.Int32N(6); op.immediate != 'b' {
		in.Imm = oneOf[int32](rng, 0, -1, 127, 128, -128, -129, 1<<30)
	}
	return in
}

func samples() (all []Inst) {
	rng := rand.New(rand.NewPCG(1, 2))
	for _, op := range rows {
		for i := 0; i < samplesPerRow && op != Label && op != Align && op.immediate != 'j'; i++ {
			all = append(all, sample(rng, op))
		}
	}
	return all
}

func TestEveryRowDecodesAsItself(t *testing.T) {
	for _, in := range samples() {
		code, _ := in.encode(nil)
		got, err := x86asm.Decode(code, 64)
		if name := strings.ToLower(got.Op.String()); err != nil || got.Len != len(code) || !slices.Contains(in.Op.names[:], name) {
			t.Errorf("%s is % x, which decodes as %s of %d bytes (%v)", &in, code, name, got.Len, err)
		}
	}
}

// LLVM prints an instruction the same way whether it reads our text or our bytes.
func TestEveryRowAgreesWithLLVM(t *testing.T) {
	path := upstream.Tool(t, "llvm-mc")
	normalize := func(input string, flags ...string) []string {
		var stderr bytes.Buffer
		command := exec.CommandContext(t.Context(), path, append(flags, "-triple=x86_64", "-output-asm-variant=1")...)
		command.Stdin, command.Stderr = strings.NewReader(input), &stderr
		out, err := command.Output()
		if err != nil || stderr.Len() > 0 {
			t.Fatalf("%v\n%.2000s", err, &stderr)
		}
		var lines []string
		for line := range strings.Lines(strings.ReplaceAll(string(out), "{vex3}", "")) {
			if line, _, _ = strings.Cut(line, "#"); strings.TrimSpace(line) != "" {
				lines = append(lines, strings.Join(strings.Fields(line), " "))
			}
		}
		return lines
	}
	var text, hex strings.Builder
	all := samples()
	for _, in := range all {
		code, _ := in.encode(nil)
		if in.Op.vex && !in.needsEVEX() {
			text.WriteString("{vex3} ") // or LLVM may swap operands, for a shorter prefix
		}
		fmt.Fprintf(&text, "%s\n", &in)
		fmt.Fprintf(&hex, "% #x\n", code)
	}
	want, got := normalize(text.String(), "-x86-asm-syntax=intel"), normalize(hex.String(), "-disassemble")
	if len(want) != len(all) || len(got) != len(all) {
		t.Fatalf("%d instructions were read as %d, and decoded as %d", len(all), len(want), len(got))
	}
	for i := range all {
		if got[i] != want[i] {
			t.Errorf("%s decodes as %s", want[i], got[i])
		}
	}
}

func TestLabelsAndConstantsAreWhereTheCodePoints(t *testing.T) {
	const table = "0123456789abcdefghijklmnopqrstuv"
	for _, jump := range []*Op{Jmp, Jne, Jl, Jle, Jg} {
		code := Assemble([]Inst{
			{Op: jump, Imm: 1},
			{Op: Align, Imm: 32},
			{Op: Label, Imm: 1},
			{Op: Broadcast[2], Regs: [4]Reg{V0}, Mem: Mem{Constant: "four"}},
			{Op: Vshufps, Width: 32, Regs: [4]Reg{V0, V0}, Mem: Mem{Constant: table}, Imm: 7},
			{Op: jump, Imm: 1},
		}, ir.AVX2)
		var targets []int
		for at := 0; at < Alignment; {
			in, err := x86asm.Decode(code[at:], 64)
			if err != nil {
				t.Fatal(err)
			}
			at += in.Len
			for _, arg := range in.Args {
				if rel, ok := arg.(x86asm.Rel); ok && strings.EqualFold(in.Op.String(), jump.String()) {
					targets = append(targets, at+int(rel))
				} else if mem, ok := arg.(x86asm.Mem); ok && in.Op != x86asm.NOP {
					targets = append(targets, at+int(mem.Disp))
				}
			}
		}
		if want := []int{32, bytes.Index(code, []byte("four")), bytes.Index(code, []byte(table)), 32}; !slices.Equal(targets, want) || want[2]%32 != 0 {
			t.Errorf("with %s, the code points at %v, want %v", jump, targets, want)
		}
	}
}

// A machine with AVX-512 would run these, and so hide the mistake.
func TestAVX2RefusesEVEX(t *testing.T) {
	for _, in := range []Inst{
		{Op: Vrange[0], Regs: [4]Reg{V0, V0, V0}},
		{Op: Vadd[0], Regs: [4]Reg{V0 + 16, V0, V0}},
		{Op: Vadd[0], Regs: [4]Reg{V0, V0}, Mem: Mem{Base: RAX, Broadcast: true}},
		{Op: Knot, Regs: [4]Reg{K0, K0}},
	} {
		func() {
			defer func() {
				if recover() == nil {
					t.Errorf("%s was assembled", &in)
				}
			}()
			Assemble([]Inst{in}, ir.AVX2)
		}()
	}
}
