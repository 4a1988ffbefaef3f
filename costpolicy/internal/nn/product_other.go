//go:build !amd64

package nn

func addVectors(_, _, _ view) (columns int) { return 0 }
