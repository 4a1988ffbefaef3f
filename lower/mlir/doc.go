// Package mlir is the MLIR writer. It changes the text of a file, and keeps every
// byte that it need not change.
//
// [Replace] puts new code in place of each [Region], which one of two functions
// writes. [Loops] spells loop IR in the scf, vector, memref, arith and math dialects
// of MLIR 22, primitive by primitive, so upstream computes the bits that the x86
// back end does. [Linalg] spells stages as linalg.generic.
//
// [CarryLanes] moves reductions out of the loops that stay, and [Annotate] adds
// attributes. Package splice finds the places and makes the edits, but writes no op.
package mlir
