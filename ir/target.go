package ir

import (
	"cmp"
	"fmt"
	"runtime"
	"slices"
	"strings"

	"github.com/klauspost/cpuid/v2"
)

// An ISA is a vector instruction set.
type ISA string

// The instruction sets.
const (
	AVX2   ISA = "avx2"   // with FMA, F16C and BMI2
	AVX512 ISA = "avx512" // F, VL, DQ and BW
)

// VectorBytes returns the size of a vector register.
func (isa ISA) VectorBytes() int {
	if isa == AVX512 {
		return 64
	}
	return 32
}

// Registers returns the number of vector registers.
func (isa ISA) Registers() int {
	if isa == AVX512 {
		return 32
	}
	return 16
}

// Runs reports whether this machine executes the instruction set.
func (isa ISA) Runs() bool {
	base := runtime.GOARCH == "amd64" && cpuid.CPU.Supports(cpuid.AVX2, cpuid.FMA3, cpuid.F16C, cpuid.BMI2)
	if isa == AVX512 {
		return base && cpuid.CPU.Supports(cpuid.AVX512F, cpuid.AVX512VL, cpuid.AVX512DQ, cpuid.AVX512BW)
	}
	return base && isa == AVX2
}

// A Target is the machine that a program is planned for.
type Target struct {
	CPU     string
	Model   string // its vendor, family and model, as in AMD-25-17: one name may cover several designs
	ISA     ISA
	Threads int
	L1, L2  int // bytes of data cache for each core
	L3      int // bytes shared by all

	// These extensions are used only with AVX512.

	BF16 bool // whether it has vdpbf16ps, and runs that faster than two FMAs
	VNNI bool // whether it has vpdpwssd and vpdpbusd
}

// An Extension is some instructions beyond AVX512.
type Extension struct {
	// The instruction cpuid reports it in this bit of this register, from eax as 0 to edx as 3, for this subleaf of leaf 7.
	Subleaf, Register, Bit int

	feature cpuid.FeatureID
	isIn    func(Target) bool
}

var (
	avx512VNNI = &Extension{0, 2, 11, cpuid.AVX512VNNI, func(t Target) bool { return t.VNNI }}
	avx512BF16 = &Extension{1, 0, 5, cpuid.AVX512BF16, func(t Target) bool { return t.BF16 }}
)

// HasDot reports whether a dot product is one instruction.
func (t Target) HasDot(op Op) bool { return t.ISA == AVX512 && op.Info().Dot.Needs.isIn(t) }

// Extensions returns those that code for the target may use.
func (t Target) Extensions() (all []*Extension) {
	for _, op := range Dots() {
		if needs := op.Info().Dot.Needs; t.HasDot(op) && !slices.Contains(all, needs) {
			all = append(all, needs)
		}
	}
	return all
}

// Slots is [Op.Slots], for the instructions that the target has.
func (t Target) Slots(op Op, result DType) float64 {
	if op.IsDot() && !t.HasDot(op) {
		return op.Info().Dot.SlotsWithout
	}
	return op.Slots(result)
}

// Runs reports whether this machine executes code for the target.
func (t Target) Runs() bool {
	return t.ISA.Runs() && !slices.ContainsFunc(t.Extensions(), func(x *Extension) bool { return !cpuid.CPU.Has(x.feature) })
}

// Host describes this machine, with its widest instruction set. On a machine
// that runs neither, that is AVX2, so that programs can still be planned.
func Host() Target {
	cpu, isa := cpuid.CPU, AVX2
	if AVX512.Runs() {
		isa = AVX512
	}
	// A cache that the CPU does not report gets a size that any recent core has.
	return Target{
		CPU:     cmp.Or(strings.TrimSpace(cpu.BrandName), runtime.GOARCH),
		Model:   fmt.Sprintf("%v-%d-%d", cpu.VendorID, cpu.Family, cpu.Model),
		ISA:     isa,
		Threads: runtime.GOMAXPROCS(0),
		L1:      cmp.Or(max(cpu.Cache.L1D, 0), 32<<10),
		L2:      cmp.Or(max(cpu.Cache.L2, 0), 256<<10),
		L3:      cmp.Or(max(cpu.Cache.L3, 0), 4<<20),
		BF16:    cpu.Has(cpuid.AVX512BF16) && cpu.VendorID == cpuid.AMD, // Intel's has a quarter of the rate of its FMA
		VNNI:    cpu.Has(cpuid.AVX512VNNI),
	}
}
