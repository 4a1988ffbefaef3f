//go:build unix && !linux

package native

func preferHugePages(Memory) {}
