//go:build !unix

package ram

const dropsPages = false

func dropPages([]byte) {}
