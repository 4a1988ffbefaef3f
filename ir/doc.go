// Package ir holds programs as data: the stage graph and the target machine.
//
// A [Graph] is a list of [Stage]s that read and write [Tensor]s. A stage is an
// iteration domain and scalar [Expr]s over reads with [Affine] indices; it no
// longer knows which op it came from, except to point at it in a message.
// Expressions and indices are immutable, and so is a graph once it is built:
// a pass returns a new one.
//
// Each [Op] is a row of one table, an [OpInfo], which the other packages read.
//
// Package mlir reads text into a graph, normal simplifies it, interp gives its
// meaning, and loop is the form that code is generated from.
package ir
