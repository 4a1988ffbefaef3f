package main

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/alecthomas/kong"

	"github.com/lawloom/lawloom/internal/driver"
)

// programFlags are those of every command that reads a program. A command's tag
// "without" lists the ones that it does not take.
type programFlags struct {
	File string `arg:"" help:"MLIR text or an ONNX model, or - for standard input."`
	driver.Request
}

func dropUnwantedFlags(k *kong.Kong) error {
	for _, command := range k.Model.Children {
		unwanted := strings.Split(command.Tag.Get("without"), ",")
		command.Flags = slices.DeleteFunc(command.Flags, func(f *kong.Flag) bool { return slices.Contains(unwanted, f.Name) })
	}
	return nil
}

// AfterApply is called by the parser. It keeps the order of the files of arrays.
func (f *programFlags) AfterApply(typed *kong.Context) error {
	f.InputsBefore = nil
	inputs := 0
	for _, word := range typed.Path {
		switch {
		case word.Flag == nil:
		case word.Flag.Name == "inputs":
			inputs++
		case word.Flag.Name == "weights":
			f.InputsBefore = append(f.InputsBefore, inputs)
		}
	}
	return nil
}

// read completes the request with the program's text. Only then is its external data known, which no output may replace.
func (f *programFlags) read(c *console) (err error) {
	if f.File != "-" {
		f.Dir = filepath.Dir(f.File)
	}
	if f.Name, f.Text, err = c.read(f.File); err != nil || len(c.outputs) == 0 {
		return err
	}
	var paths []string
	for _, name := range f.DataFiles() {
		paths = append(paths, filepath.Join(f.Dir, name))
	}
	return c.protect(paths)
}

// open checks the flags, and then reads the program's text.
func (f *programFlags) open(c *console) (driver.Options, error) {
	options, err := f.Options()
	if err != nil {
		return options, err
	}
	return options, f.read(c)
}

// sources returns the files that the flags name for reading, the program first.
func (f *programFlags) sources() []string { return append([]string{f.File}, f.Files()...) }
