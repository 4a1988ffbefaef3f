package main

import (
	"errors"
	"fmt"

	"github.com/alecthomas/kong"

	"github.com/lawloom/lawloom/internal/driver"
)

type optCommand struct {
	programFlags
	Output         string `short:"o" default:"-" placeholder:"FILE" help:"Where to write (default: standard output)."`
	To             string `enum:"loops,linalg,annotated" default:"loops" placeholder:"FORM" help:"How far to go: ${enum} (default: ${default})."`
	SplitInputFile bool   `help:"Go on past a part with a syntax error, and copy it."`
}

func (*optCommand) Help() string {
	return "Example:\n\n\tmlir-opt --inline model.mlir | lawloom opt - | mlir-opt --one-shot-bufferize"
}

// readStdinByDefault lets opt go without a file, as mlir-opt does.
func readStdinByDefault(k *kong.Kong) error {
	for _, command := range k.Model.Children {
		if command.Name == "opt" {
			file := command.Positional[0]
			file.Required, file.HasDefault, file.Default = false, true, "-"
		}
	}
	return nil
}

// files lets a whole program be rewritten in place, as mlir-opt does, if -o repeats its name.
func (o *optCommand) files() (inputs, outputs []string) {
	switch {
	case o.Output == "-":
		return nil, nil
	case o.Output == o.File && o.Part == nil:
		return o.sources()[1:], []string{o.Output}
	}
	return o.sources(), []string{o.Output}
}

// Run writes a file only if all went well. As with mlir-opt, standard output gets the good parts of a split file even so.
func (o *optCommand) Run(c *console) error {
	if len(o.Weights) > 0 {
		return errors.New("opt keeps every signature, so --weights cannot make constants of arguments")
	}
	m := c.reading(o.File)
	defer m.stop()
	options, err := o.open(c)
	if err != nil {
		return err
	}
	module, err := o.Parse()
	if err != nil {
		return err
	}
	file, err := driver.AsMLIR(module, "opt")
	if err != nil {
		return err
	}
	if file.Err() != nil && !o.SplitInputFile {
		return file.Err()
	}
	m.now("rewriting")
	text, remarks, err := driver.Rewrite(file, o.Entry, options, o.To)
	if m.stop(); err != nil {
		return err
	}
	c.noteLaws(options.Theory)
	for _, remark := range remarks {
		fmt.Fprintln(c.err, remark)
	}
	if o.Output == "-" {
		_, err = c.out.Write(text)
	} else if file.Err() == nil {
		err = write(o.Output, text)
	}
	if err != nil {
		return err
	}
	return file.Err()
}
