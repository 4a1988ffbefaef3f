package main

import (
	"fmt"
	"runtime/debug"
	"strings"

	"github.com/alecthomas/kong"
	"github.com/hashicorp/go-multierror"

	"github.com/lawloom/lawloom/classify"
	"github.com/lawloom/lawloom/internal/diag"
	"github.com/lawloom/lawloom/ir"
)

type classifyCommand struct {
	programFlags
	JSON    bool `xor:"form" help:"Print JSON."`
	Explain *int `xor:"form" placeholder:"LINE" help:"Show how the verdicts for the op at this line were derived, or what blocked them."`
}

func (*classifyCommand) Help() string {
	return "Example:\n\n\tlawloom classify model.mlir --laws mine.laws --explain 42"
}

// hideIdleFlags keeps out of classify's help the shared flags that it accepts and has no use for.
func hideIdleFlags(k *kong.Kong) error {
	for _, command := range k.Model.Children {
		for _, flag := range command.Flags {
			if command.Name == "classify" && flag.Group != nil && flag.Group.Key == "Compiling" {
				flag.Hidden = true
			}
		}
	}
	return nil
}

// Run reports on the parts of a file that can be read, and then fails if there are others.
func (k *classifyCommand) Run(c *console) error {
	// The heap is millions of small objects, and marking those that no longer fit in cache would make the time superlinear.
	debug.SetGCPercent(400)
	m := c.reading(k.File)
	defer m.stop()
	options, err := k.open(c)
	if err != nil {
		return err
	}
	file, err := k.Parse()
	if err != nil {
		return err
	}
	if advice := file.Unconverted(); advice != nil {
		m.stop()
		fmt.Fprint(c.err, strings.Replace(diag.Render(advice), "error:", "note:", 1))
	}
	m.now("classifying")
	var graphs []*ir.Graph
	if entry := strings.TrimPrefix(k.Entry, "@"); entry == "" {
		graphs = file.Graphs()
	} else if graphs = file.GraphsOf(entry); len(graphs) == 0 {
		return multierror.Append(file.Err(), fmt.Errorf("there is no function @%s with Linalg ops", entry))
	}
	report := classify.Graphs(options.Theory, graphs...)
	m.stop()
	c.noteLaws(options.Theory)
	return multierror.Append(file.Err(), k.print(c, report)).ErrorOrNil()
}

func (k *classifyCommand) print(c *console, report *classify.Report) error {
	switch {
	case k.JSON:
		return c.printJSON(report)
	case k.Explain != nil:
		text, err := report.Explain(*k.Explain)
		fmt.Fprint(c.out, text)
		return err
	}
	_, err := fmt.Fprint(c.out, report)
	return err
}
