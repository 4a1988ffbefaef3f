// Package lawloom compiles MLIR Linalg programs by the laws that they obey.
package lawloom
