package ir

import (
	"cmp"
	"fmt"
	"runtime"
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
	VNNI bool // whether it has vpdpwssd
}

// HasDot reports whether a dot product is one instruction. Otherwise
// OpDotI16 takes two, and OpDotBF16 is slower than the products that it replaces.
func (t Target) HasDot(op Op) bool {
	return t.ISA == AVX512 && (op == OpDotBF16 && t.BF16 || op == OpDotI16 && t.VNNI)
}

// Runs reports whether this machine executes code for the target.
func (t Target) Runs() bool {
	return t.ISA.Runs() && (!t.HasDot(OpDotBF16) || cpuid.CPU.Has(cpuid.AVX512BF16)) &&
		(!t.HasDot(OpDotI16) || cpuid.CPU.Has(cpuid.AVX512VNNI))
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
