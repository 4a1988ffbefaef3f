#include "textflag.h"

// The frame makes the assembler save BP, and Go's wrapper restores R14 and X15.
TEXT ·Call(SB), NOSPLIT, $8-64
	MOVQ code+0(FP), AX
	MOVQ stack+8(FP), BX
	MOVQ table+16(FP), DI
	MOVQ private+24(FP), SI
	MOVQ vars+32(FP), DX
	MOVQ first+40(FP), CX
	MOVQ count+48(FP), R8

	// The goroutine's stack pointer waits at the top of the other stack.
	SUBQ $64, BX
	MOVQ SP, (BX)
	MOVQ BX, SP
	CALL AX
	MOVQ (SP), SP

	MOVQ AX, ret+56(FP)
	RET

TEXT ·Pause(SB), NOSPLIT, $0-0
	PAUSE
	RET
