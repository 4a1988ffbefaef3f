package x86

import "github.com/lawloom/lawloom/ir"

// The notation of the rows is described at [row] and [operand].

// Control. A label and a jump name their label in the immediate.
var (
	Label      = row("label", "", "")
	Align      = row("align", "", "") // to a multiple of the immediate
	Jmp        = row("jmp", "Jj", "=E9")
	Jne        = row("jne", "Jj", "0F =85")
	Jl         = row("jl", "Jj", "0F =8C")
	Jle        = row("jle", "Jj", "0F =8E")
	Jg         = row("jg", "Jj", "0F =8F")
	Ret        = row("ret", "", "=C3")
	Sfence     = row("sfence", "", "0F =AE /7")
	Vzeroupper = row("vzeroupper", "", "V 0F =77 L0")
)

// Mark is no instruction: it only gives [Inst.For] a place in the code.
var Mark = &Op{}

// General registers.
var (
	Mov        = row("mov", "Gq Eq", "=8B W1")
	MovStore   = row("mov", "Mq Gq", "=89 W1")
	MovImm     = row("mov", "Uq Id", "=C7 /0 W1")
	Lea        = row("lea", "Gq Mq", "=8D W1")
	Sub        = row("sub", "Gq Eq", "=2B W1 tied")
	And        = row("and", "Gq Eq", "=23 W1 tied commutes")
	Or         = row("or", "Gq Eq", "=0B W1 tied commutes")
	Imul       = row("imul", "Gq Eq", "0F =AF W1 tied commutes")
	ImulImm    = row("imul", "Gq Eq Iz", "=69 W1")
	AddImm     = row("add", "Eq Iz", "=81 /0 W1 tied")
	AddStore   = row("add", "Mq Gq", "=01 W1 tied")
	AndImm     = row("and", "Eq Iz", "=81 /4 W1 tied")
	CmpImm     = row("cmp", "Eq Iz", "=81 /7 W1 tests")
	Cmp        = row("cmp", "Gq Eq", "=3B W1 tests")
	Cmovg      = row("cmovg", "Gq Eq", "0F =4F W1 tied")
	SarImm     = row("sar", "Eq Ib", "=C1 /7 W1 tied")
	Div        = row("div", "Eq", "=F7 /6 W1 tests")
	Prefetcht0 = row("prefetcht0", "Mb", "0F =18 /1 tests")
	Prefetcht1 = row("prefetcht1", "Mb", "0F =18 /2 tests")
)

// What only the driver of an object file needs.
var (
	Je      = row("je", "Jj", "0F =84")
	Jge     = row("jge", "Jj", "0F =8D")
	Jb      = row("jb", "Jj", "0F =82")
	Call    = row("call", "Eq", "=FF /2 tests")
	Push    = row("push", "Eq", "=FF /6 tests")
	Pop     = row("pop", "Eq", "=8F /0")
	Add     = row("add", "Gq Eq", "=03 W1 tied commutes")
	Cmovl   = row("cmovl", "Gq Eq", "0F =4C W1 tied")
	Movsxd  = row("movsxd", "Gq Ed", "=63 W1")
	Cqo     = row("cqo", "", "=99 W1")
	Idiv    = row("idiv", "Eq", "=F7 /7 W1 tests")
	Xadd    = row("xadd", "Mq Gq", "0F =C1 W1 tied")
	Xchg    = row("xchg", "Mq Gq", "=87 W1 tied")
	Nop     = row("nop", "", "=90")
	Movsb   = row("movsb", "", "=A4")
	Stmxcsr = row("stmxcsr", "Md", "0F =AE /3")
	Ldmxcsr = row("ldmxcsr", "Md", "0F =AE /2 tests")
	Cpuid   = row("cpuid", "", "0F =A2")
	Xgetbv  = row("xgetbv", "", "0F =01 /2")

	// These prefixes stand before an instruction. No decoder reads one alone, so they are not rows.
	Lock = &Op{names: [2]string{"lock"}, opcode: 0xF0}
	Rep  = &Op{names: [2]string{"rep"}, opcode: 0xF3}
)

// Mask registers.
var (
	Kmov        = row("kmovw", "Vk Wk", "V 0F =90 L0")
	KmovStore   = row("kmovw", "Mk Vk", "V 0F =91 L0")
	KmovToInt   = row("kmovw", "Gd Uk", "V 0F =93 L0")
	Kand        = row("kandw", "Vk Hk Uk", "V 0F =41 L1")
	Kandn       = row("kandnw", "Vk Hk Uk", "V 0F =42 L1")
	Knot        = row("knotw", "Vk Uk", "V 0F =44 L0")
	Kor         = row("korw", "Vk Hk Uk", "V 0F =45 L1")
	Kxor        = row("kxorw", "Vk Hk Uk", "V 0F =47 L1")
	MaskToLanes = Pair{row("vpmovm2d", "Vx Uk", "E F3 0F38 =38"), row("vpmovm2q", "Vx Uk", "E F3 0F38 =38 W1")}
	Vpmovd2m    = row("vpmovd2m", "Vk Ux", "E F3 0F38 =39")
	Vmovmsk     = Pair{row("vmovmskps", "Gd Ux", "V 0F =50"), row("vmovmskpd", "Gd Ux", "V 66 0F =50")}
)

// Moves. The arrays are indexed by the logarithm of an element's size.
var (
	Vmovaps      = row("vmovaps", "Vx Wx", "VE 0F =28")
	Vmovups      = row("vmovups", "Vx Mx", "VE 0F =10")
	VmovupsStore = row("vmovups", "Mx Vx", "VE 0F =11")
	Vmovntps     = row("vmovntps", "Mx Vx", "VE 0F =2B")
	VmovqFromInt = row("vmovq", "Vo Eq", "VE 66 0F =6E W1 L0")

	LoadLow  = Pair{row("vmovss", "Vo Md", "VE F3 0F =10 L0"), row("vmovsd", "Vo Mq", "VE F2 0F =10 WE L0")}
	StoreLow = Pair{row("vmovss", "Md Vo", "VE F3 0F =11 L0"), row("vmovsd", "Mq Vo", "VE F2 0F =11 WE L0")}

	Vmaskmov      = Pair{row("vmaskmovps", "Vx Hx Mx", "V 66 0F38 =2C"), row("vmaskmovpd", "Vx Hx Mx", "V 66 0F38 =2D")}
	VmaskmovStore = Pair{row("vmaskmovps", "Mx Hx Vx", "V 66 0F38 =2E"), row("vmaskmovpd", "Mx Hx Vx", "V 66 0F38 =2F")}

	MaskedLoad = [4]*Op{
		row("vmovdqu8", "Vx Mx", "E F2 0F =6F"),
		row("vmovdqu16", "Vx Mx", "E F2 0F =6F W1"),
		row("vmovdqu32", "Vx Mx", "E F3 0F =6F"),
		row("vmovdqu64", "Vx Mx", "E F3 0F =6F W1"),
	}
	MaskedStore = [4]*Op{
		row("vmovdqu8", "Mx Vx", "E F2 0F =7F"),
		row("vmovdqu16", "Mx Vx", "E F2 0F =7F W1"),
		row("vmovdqu32", "Mx Vx", "E F3 0F =7F"),
		row("vmovdqu64", "Mx Vx", "E F3 0F =7F W1"),
	}
	Broadcast = [4]*Op{
		row("vpbroadcastb", "Vx Wo/1", "VE 66 0F38 =78"),
		row("vpbroadcastw", "Vx Wo/2", "VE 66 0F38 =79"),
		row("vbroadcastss", "Vx Wo/4", "VE 66 0F38 =18"),
		row("vpbroadcastq", "Vx Wo/8", "VE 66 0F38 =59 WE"),
	}
	Insert = [4]*Op{
		row("vpinsrb", "Vo Ho Mb Ib", "VE 66 0F3A =20 L0"),
		row("vpinsrw", "Vo Ho Mw Ib", "VE 66 0F =C4 L0"),
		row("vpinsrd", "Vo Ho Md Ib", "VE 66 0F3A =22 L0"),
		row("vpinsrq", "Vo Ho Eq Ib", "VE 66 0F3A =22 W1 L0"),
	}
	Extract = [4]*Op{
		row("vpextrb", "Mb Vo Ib", "VE 66 0F3A =14 L0"),
		row("vpextrw", "Mw Vo Ib", "VE 66 0F3A =15 L0"),
		row("vpextrd", "Md Vo Ib", "VE 66 0F3A =16 L0"),
		row("vpextrq", "Eq Vo Ib", "VE 66 0F3A =16 W1 L0"),
	}
)

// Gathers, by 32-bit and by 64-bit indices. Each clears its mask, and all of
// its vector registers must differ.
var (
	VgatherD = Pair{row("vgatherdps", "Vx Tx/4 Hx", "V 66 0F38 =92 tied"), row("vgatherdpd", "Vx Th/8 Hx", "V 66 0F38 =92 W1 tied")}
	VgatherQ = Pair{row("vgatherqps", "Vh Tx/4 Hh", "V 66 0F38 =93 tied"), row("vgatherqpd", "Vx Tx/8 Hx", "V 66 0F38 =93 W1 tied")}
	KgatherD = Pair{row("vgatherdps", "Vx Tx/4", "E 66 0F38 =92 tied"), row("vgatherdpd", "Vx Th/8", "E 66 0F38 =92 W1 tied")}
	KgatherQ = Pair{row("vgatherqps", "Vh Tx/4", "E 66 0F38 =93 tied"), row("vgatherqpd", "Vx Tx/8", "E 66 0F38 =93 W1 tied")}
)

// Shuffles and blends.
var (
	Vinsert128  = row("vinsertf128|vinsertf32x4", "Vx Hx Wo Ib", "VE 66 0F3A =18 L+")
	Vinsert256  = row("vinsertf64x4", "Vx Hx Wy Ib", "E 66 0F3A =1A W1 L2")
	Vextract128 = row("vextractf128|vextractf32x4", "Wo Vx Ib", "VE 66 0F3A =19 L+")
	Vextract256 = row("vextractf64x4", "Wy Vx Ib", "E 66 0F3A =1B W1 L2")
	Vpshufd     = row("vpshufd", "Vx Wx Ib", "VE 66 0F =70 b4")
	Vshufps     = row("vshufps", "Vx Hx Wx Ib", "VE 0F =C6 b4")
	Vunpcklps   = row("vunpcklps", "Vx Hx Wx", "VE 0F =14 b4")
	Vunpckhps   = row("vunpckhps", "Vx Hx Wx", "VE 0F =15 b4")
	Vperm2f128  = row("vperm2f128", "Vx Hx Wx Ib", "V 66 0F3A =06 L1")
	Vshuff32x4  = row("vshuff32x4", "Vx Hx Wx Ib", "E 66 0F3A =23 L+ b4")
	Vpermps     = row("vpermps", "Vx Hx Wx", "VE 66 0F38 =16 L+ b4")
	Vblendps    = row("vblendps", "Vx Hx Wx Ib", "V 66 0F3A =0C")
	Vblendvps   = row("vblendvps", "Vx Hx Wx Lx", "V 66 0F3A =4A")
	Vblendm     = twins("vblendmp", "sd", "Vx Hx Wx", "E 66 0F38 =65")
	Vpermt2     = interchangeable(
		spelling{twins("vpermt2p", "sd", "Vx Hx Wx", "E 66 0F38 =7F tied"), "aib"},
		spelling{twins("vpermi2p", "sd", "Vx Hx Wx", "E 66 0F38 =77 tied"), "iab"})
)

// Floating-point arithmetic, and logic on any lanes.
var (
	Vadd    = floats("vadd", "Vx Hx Wx", "VE =58 commutes")
	Vmul    = floats("vmul", "Vx Hx Wx", "VE =59 commutes")
	Vsub    = floats("vsub", "Vx Hx Wx", "VE =5C")
	Vdiv    = floats("vdiv", "Vx Hx Wx", "VE =5E")
	Vmin    = floats("vmin", "Vx Hx Wx", "VE =5D") // a < b ? a : b
	Vmax    = floats("vmax", "Vx Hx Wx", "VE =5F") // a > b ? a : b
	vsqrt   = floats("vsqrt", "Vx Wx", "VE =51")
	Vand    = floats("vand", "Vx Hx Wx", "VE =54 commutes")
	Vandn   = floats("vandn", "Vx Hx Wx", "VE =55")
	Vor     = floats("vor", "Vx Hx Wx", "VE =56 commutes")
	Vxor    = floats("vxor", "Vx Hx Wx", "VE =57 commutes")
	Vcmp    = floats("vcmp", "Vx Hx Wx Ib", "V =C2 compares")
	Kcmp    = floats("vcmp", "Vk Hx Wx Ib", "E =C2 compares")
	Vfmadd  = fused("vfmadd", "8")
	Vfmsub  = fused("vfmsub", "A")
	Vfnmadd = fused("vfnmadd", "C")
	Vfnmsub = fused("vfnmsub", "E")
	vscalef = twins("vscalefp", "sd", "Vx Hx Wx", "E 66 0F38 =2C")
	Vrange  = twins("vrangep", "sd", "Vx Hx Wx Ib", "E 66 0F3A =50 commutes")
	vround  = Pair{
		row("vroundps|vrndscaleps", "Vx Wx Ib", "VE 66 0F3A =08 b4"),
		row("vroundpd|vrndscalepd", "Vx Wx Ib", "VE 66 0F3A =09 WE b8"),
	}
	Vpternlog = twins("vpternlog", "dq", "Vx Hx Wx Ib", "E 66 0F3A =25 tied")
)

// Integer arithmetic.
var (
	vpadd   = Pair{row("vpaddd", "Vx Hx Wx", "VE 66 0F =FE b4 commutes"), row("vpaddq", "Vx Hx Wx", "VE 66 0F =D4 WE b8 commutes")}
	vpsub   = Pair{row("vpsubd", "Vx Hx Wx", "VE 66 0F =FA b4"), row("vpsubq", "Vx Hx Wx", "VE 66 0F =FB WE b8")}
	vpmull  = Pair{row("vpmulld", "Vx Hx Wx", "VE 66 0F38 =40 b4 commutes"), row("vpmullq", "Vx Hx Wx", "E 66 0F38 =40 W1 b8 commutes")}
	vpabs   = Pair{row("vpabsd", "Vx Wx", "VE 66 0F38 =1E b4"), row("vpabsq", "Vx Wx", "E 66 0F38 =1F W1 b8")}
	vpmins  = Pair{row("vpminsd", "Vx Hx Wx", "VE 66 0F38 =39 b4 commutes"), row("vpminsq", "Vx Hx Wx", "E 66 0F38 =39 W1 b8 commutes")}
	vpminu  = Pair{row("vpminud", "Vx Hx Wx", "VE 66 0F38 =3B b4 commutes"), row("vpminuq", "Vx Hx Wx", "E 66 0F38 =3B W1 b8 commutes")}
	vpmaxs  = Pair{row("vpmaxsd", "Vx Hx Wx", "VE 66 0F38 =3D b4 commutes"), row("vpmaxsq", "Vx Hx Wx", "E 66 0F38 =3D W1 b8 commutes")}
	vpmaxu  = Pair{row("vpmaxud", "Vx Hx Wx", "VE 66 0F38 =3F b4 commutes"), row("vpmaxuq", "Vx Hx Wx", "E 66 0F38 =3F W1 b8 commutes")}
	vpsllv  = twins("vpsllv", "dq", "Vx Hx Wx", "VE 66 0F38 =47")
	vpsrlv  = twins("vpsrlv", "dq", "Vx Hx Wx", "VE 66 0F38 =45")
	vpsrav  = Pair{row("vpsravd", "Vx Hx Wx", "VE 66 0F38 =46 b4"), row("vpsravq", "Vx Hx Wx", "E 66 0F38 =46 W1 b8")}
	Vpsll   = Pair{row("vpslld", "Hx Ux Ib", "VE 66 0F =72 /6"), row("vpsllq", "Hx Ux Ib", "VE 66 0F =73 /6 WE")}
	Vpsrl   = Pair{row("vpsrld", "Hx Ux Ib", "VE 66 0F =72 /2"), row("vpsrlq", "Hx Ux Ib", "VE 66 0F =73 /2 WE")}
	Vpsra   = Pair{row("vpsrad", "Hx Ux Ib", "VE 66 0F =72 /4"), row("vpsraq", "Hx Ux Ib", "E 66 0F =72 /4 W1")}
	Vpcmpeq = Pair{row("vpcmpeqd", "Vx Hx Wx", "V 66 0F =76 commutes"), row("vpcmpeqq", "Vx Hx Wx", "V 66 0F38 =29 commutes")}
	Vpcmpgt = Pair{row("vpcmpgtd", "Vx Hx Wx", "V 66 0F =66"), row("vpcmpgtq", "Vx Hx Wx", "V 66 0F38 =37")}
	Kpcmp   = twins("vpcmp", "dq", "Vk Hx Wx Ib", "E 66 0F3A =1F compares")
	Kpcmpu  = twins("vpcmpu", "dq", "Vk Hx Wx Ib", "E 66 0F3A =1E compares")
	// Each word of the result is two products of an unsigned byte and a signed one. Their sum saturates.
	Vpmaddubsw = row("vpmaddubsw", "Vx Hx Wx", "VE 66 0F38 =04")
	Vpmuludq   = row("vpmuludq", "Vx Hx Wx", "VE 66 0F =F4 WE b8 commutes")
)

// A Rule is the one instruction that computes a primitive, where the instruction set has it.
type Rule struct {
	Ops Pair
	Imm int
}

// The immediates of vround and vcvtps2ph.
const (
	ToNearest = 8 + iota
	downwards
	upwards
	towardsZero
)

// FloatRules has the rules for f32 and f64. Package isel has formulas for the other primitives.
var FloatRules = [ir.OpBitcast]Rule{
	ir.OpAdd: {Ops: Vadd}, ir.OpSub: {Ops: Vsub}, ir.OpMul: {Ops: Vmul}, ir.OpDiv: {Ops: Vdiv}, ir.OpSqrt: {Ops: vsqrt}, ir.OpScale: {Ops: vscalef},
	ir.OpRoundEven: {vround, ToNearest}, ir.OpFloor: {vround, downwards}, ir.OpCeil: {vround, upwards}, ir.OpTrunc: {vround, towardsZero},
}

// IntegerRules has those for i32 and i64.
var IntegerRules = [ir.OpBitcast]Rule{
	ir.OpAdd: {Ops: vpadd}, ir.OpSub: {Ops: vpsub}, ir.OpMul: {Ops: vpmull}, ir.OpAbs: {Ops: vpabs},
	ir.OpMax: {Ops: vpmaxs}, ir.OpMin: {Ops: vpmins}, ir.OpMaxU: {Ops: vpmaxu}, ir.OpMinU: {Ops: vpminu},
	ir.OpAnd: {Ops: Vand}, ir.OpOr: {Ops: Vor}, ir.OpXor: {Ops: Vxor}, ir.OpShl: {Ops: vpsllv}, ir.OpShr: {Ops: vpsrav}, ir.OpShrU: {Ops: vpsrlv},
}

// DotRules has, for each dot product, the instruction of the extension that it
// needs, and perhaps one of the base set that adds the products to nothing.
var DotRules = map[ir.Op]struct{ Whole, Products *Op }{
	ir.OpDotBF16: {Whole: row("vdpbf16ps", "Vx Hx Wx", "E F3 0F38 =52 b4 tied commutes")},
	ir.OpDotI16:  {row("vpdpwssd", "Vx Hx Wx", "E 66 0F38 =52 b4 tied commutes"), row("vpmaddwd", "Vx Hx Wx", "VE 66 0F =F5 commutes")},
	ir.OpDotI8:   {Whole: row("vpdpbusd", "Vx Hx Wx", "E 66 0F38 =50 b4 tied")},
}

// Conversions.
var (
	Vpmovsxbd   = row("vpmovsxbd", "Vx Wf", "VE 66 0F38 =21")
	Vpmovsxwd   = row("vpmovsxwd", "Vx Wh", "VE 66 0F38 =23")
	Vpmovsxdq   = row("vpmovsxdq", "Vx Wh", "VE 66 0F38 =25")
	Vpmovzxdq   = row("vpmovzxdq", "Vx Wh", "VE 66 0F38 =35")
	Vpmovdb     = row("vpmovdb", "Wf Vx", "E F3 0F38 =31")
	Vpmovdw     = row("vpmovdw", "Wh Vx", "E F3 0F38 =33")
	Vpmovqd     = row("vpmovqd", "Wh Vx", "E F3 0F38 =35")
	Vpackssdw   = row("vpackssdw", "Vx Hx Wx", "V 66 0F =6B")
	Vpacksswb   = row("vpacksswb", "Vx Hx Wx", "V 66 0F =63")
	Vcvtph2ps   = row("vcvtph2ps", "Vx Wh", "VE 66 0F38 =13")
	Vcvtps2ph   = row("vcvtps2ph", "Wh Vx Ib", "VE 66 0F3A =1D")
	Vcvtps2pd   = row("vcvtps2pd", "Vx Wh", "VE 0F =5A b4")
	Vcvtpd2ps   = row("vcvtpd2ps", "Vh Wx", "VE 66 0F =5A WE b8")
	Vcvtdq2ps   = row("vcvtdq2ps", "Vx Wx", "VE 0F =5B b4")
	Vcvtdq2pd   = row("vcvtdq2pd", "Vx Wh", "VE F3 0F =E6 b4")
	Vcvtudq2ps  = row("vcvtudq2ps", "Vx Wx", "E F2 0F =7A b4")
	Vcvtudq2pd  = row("vcvtudq2pd", "Vx Wh", "E F3 0F =7A b4")
	Vcvtqq2ps   = row("vcvtqq2ps", "Vh Wx", "E 0F =5B W1 b8")
	Vcvtqq2pd   = row("vcvtqq2pd", "Vx Wx", "E F3 0F =E6 W1 b8")
	Vcvtuqq2ps  = row("vcvtuqq2ps", "Vh Wx", "E F2 0F =7A W1 b8")
	Vcvtuqq2pd  = row("vcvtuqq2pd", "Vx Wx", "E F3 0F =7A W1 b8")
	Vcvttps2dq  = row("vcvttps2dq", "Vx Wx", "VE F3 0F =5B b4")
	Vcvttpd2dq  = row("vcvttpd2dq", "Vh Wx", "VE 66 0F =E6 WE b8")
	Vcvttps2udq = row("vcvttps2udq", "Vx Wx", "E 0F =78 b4")
	Vcvttpd2udq = row("vcvttpd2udq", "Vh Wx", "E 0F =78 W1 b8")
	Vcvttps2qq  = row("vcvttps2qq", "Vx Wh", "E 66 0F =7A b4")
	Vcvttpd2qq  = row("vcvttpd2qq", "Vx Wx", "E 66 0F =7A W1 b8")
	Vcvttps2uqq = row("vcvttps2uqq", "Vx Wh", "E 66 0F =78 b4")
	Vcvttpd2uqq = row("vcvttpd2uqq", "Vx Wx", "E 66 0F =78 W1 b8")
)

// The predicates of an op that [Op.Compares].
const (
	Equal     = 0
	Less      = 1
	LessEqual = 2
	Unordered = 3 // of floats alone
	Negated   = 4 // a bit that inverts any of them
)
