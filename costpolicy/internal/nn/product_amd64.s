#include "textflag.h"

// UPTOn applies a macro to the offset and the register of each of n vectors.
#define UPTO1(F) F(0, Y0)
#define UPTO2(F) UPTO1(F); F(32, Y1)
#define UPTO3(F) UPTO2(F); F(64, Y2)
#define UPTO4(F) UPTO3(F); F(96, Y3)
#define UPTO5(F) UPTO4(F); F(128, Y4)
#define UPTO6(F) UPTO5(F); F(160, Y5)
#define UPTO7(F) UPTO6(F); F(192, Y6)
#define UPTO8(F) UPTO7(F); F(224, Y7)
#define UPTO9(F) UPTO8(F); F(256, Y8)
#define UPTO10(F) UPTO9(F); F(288, Y9)

#define LOAD(at, r) VMOVUPS at(DI), r
#define TERM(at, r) VFMADD231PS at(BX), Y14, r
#define STORE(at, r) VMOVUPS r, at(DI)

#define ROW(n, EACH, again, other) \
	CMPQ DX, $n; JNE other; EACH(LOAD); \
again: \
	VBROADCASTSS (SI), Y14; EACH(TERM); ADDQ R8, SI; ADDQ R9, BX; DECQ CX; JNZ again; \
	EACH(STORE); VZEROUPPER; RET; \
other:

// func addRow(y, a, b *float32, aStep, bStep, terms, vectors int)
TEXT ·addRow(SB), NOSPLIT, $0-56
	MOVQ y+0(FP), DI
	MOVQ a+8(FP), SI
	MOVQ b+16(FP), BX
	MOVQ aStep+24(FP), R8
	MOVQ bStep+32(FP), R9
	MOVQ terms+40(FP), CX
	MOVQ vectors+48(FP), DX
	ROW(10, UPTO10, again10, not10)
	ROW(9, UPTO9, again9, not9)
	ROW(8, UPTO8, again8, not8)
	ROW(7, UPTO7, again7, not7)
	ROW(6, UPTO6, again6, not6)
	ROW(5, UPTO5, again5, not5)
	ROW(4, UPTO4, again4, not4)
	ROW(3, UPTO3, again3, not3)
	ROW(2, UPTO2, again2, not2)
	ROW(1, UPTO1, again1, not1)
	RET
