package main

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/lawloom/lawloom/internal/atomicfile"
)

// A writer is a command that writes files. [checkOutputs] looks at them before it runs.
type writer interface {
	// files returns the paths that it reads and those that it writes. A flag that was not given is "".
	files() (inputs, outputs []string)
}

// checkOutputs refuses an output that has no place, or is one of the inputs, by whatever path or link.
func (c *console) checkOutputs(w writer) error {
	inputs, outputs := w.files()
	targets := map[string]string{}
	c.outputs = slices.DeleteFunc(outputs, func(path string) bool { return path == "" })
	for _, output := range c.outputs {
		target, err := atomicfile.Target(output)
		if err != nil {
			return err
		}
		if earlier, taken := targets[placeOf(target)]; taken && target != "" {
			return fmt.Errorf("%s and %s are one file, which cannot hold both outputs", earlier, output)
		}
		targets[placeOf(target)] = output
	}
	return c.protect(inputs)
}

// protect refuses to go on if one of some inputs is among the outputs.
func (c *console) protect(inputs []string) error {
	for _, output := range c.outputs {
		existing, err := os.Stat(output)
		if err != nil || !existing.Mode().IsRegular() {
			continue
		}
		for _, input := range inputs {
			if name, info := c.identify(input); os.SameFile(info, existing) {
				if name != output {
					output += ", the same file as " + name + ","
				}
				return fmt.Errorf("%s is an input, and would be overwritten", output)
			}
		}
	}
	return nil
}

// placeOf returns the one spelling of a target that may not exist yet. The working folder too may be reached by a link.
func placeOf(target string) string {
	if filepath.IsAbs(target) {
		return target
	}
	here, _ := os.Getwd()
	resolved, _ := filepath.EvalSymlinks(here)
	return filepath.Join(cmp.Or(resolved, here), target)
}

// identify returns the name to show for an input, and its file or nil.
func (c *console) identify(path string) (name string, info fs.FileInfo) {
	if file, ok := c.in.(*os.File); ok && path == "-" {
		info, _ = file.Stat()
		return "standard input", info
	}
	info, _ = os.Stat(path)
	return path, info
}

// write is [atomicfile.Write], which an interrupt does not cut short.
func write(path string, data []byte) error {
	defer catchSignals(nil)()
	return atomicfile.Write(path, data)
}
