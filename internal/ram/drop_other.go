//go:build !unix

package ram

func dropPages([]byte) {}
