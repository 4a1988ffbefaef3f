package main

import (
	"bytes"
	"fmt"

	"github.com/hashicorp/go-multierror"

	"github.com/lawloom/lawloom/grammar"
)

type fmtCommand struct {
	Files []string `arg:"" name:"file" help:"Law files, or - for standard input."`
	Write bool     `short:"w" xor:"mode" help:"Rewrite the files, in place of printing them."`
	Check bool     `xor:"mode" help:"Change nothing, and fail if a file is not formatted."`
}

func (*fmtCommand) Help() string {
	return "Comments and line breaks are kept.\n\nExample:\n\n\tlawloom fmt -w mine.laws"
}

func (cmd *fmtCommand) Run(c *console) error {
	var errs *multierror.Error
	for _, path := range cmd.Files {
		errs = multierror.Append(errs, cmd.format(c, path))
	}
	return errs.ErrorOrNil()
}

func (cmd *fmtCommand) format(c *console, path string) error {
	name, text, err := c.read(path)
	if err != nil {
		return err
	}
	formatted, err := grammar.Format(name, text)
	switch {
	case err != nil:
		return err
	case !cmd.Check && (!cmd.Write || path == "-"):
		_, err = c.out.Write(formatted)
		return err
	case bytes.Equal(formatted, text):
		return nil
	case cmd.Check:
		return fmt.Errorf("%s is not formatted", name)
	}
	return write(path, formatted)
}
