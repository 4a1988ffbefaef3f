package main

import (
	"fmt"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"

	"github.com/hashicorp/go-multierror"

	"github.com/lawloom/lawloom/classify"
	"github.com/lawloom/lawloom/internal/diag"
	"github.com/lawloom/lawloom/internal/driver"
	"github.com/lawloom/lawloom/internal/measure"
	"github.com/lawloom/lawloom/ir"
)

type classifyCommand struct {
	programFlags
	JSON    bool    `xor:"form" help:"Print JSON."`
	Explain *string `xor:"form" placeholder:"LINE" help:"Show how the verdicts for the op at this line, or the node of this name, were derived, or what blocked them."`
}

func (*classifyCommand) Help() string {
	return "Example:\n\n\tlawloom classify model.mlir --laws mine.laws --explain 42"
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
	module, err := k.Parse()
	if err != nil {
		return err
	}
	m.now("classifying")
	survey, err := module.Survey(k.Entry)
	if err != nil {
		return err
	}
	report, planned := classify.Graphs(options.Theory, survey.Graphs...), survey.Graphs
	if len(k.Weights) > 0 {
		if planned, err = k.withWeights(module); err != nil {
			return err
		}
	}
	m.now("planning")
	driver.Forecast(report, options, planned...)
	m.stop()
	if survey.Advice != nil {
		fmt.Fprint(c.err, strings.Replace(diag.Render(survey.Advice), "error:", "note:", 1))
	}
	c.noteLaws(options.Theory)
	return multierror.Append(survey.Unread, k.print(c, report)).ErrorOrNil()
}

// withWeights returns the graph that run would compile, since what is constant decides which forms pay.
func (k *classifyCommand) withWeights(module ir.Module) ([]*ir.Graph, error) {
	function, given, err := measure.Open(k.Request, module)
	if err != nil {
		return nil, err
	}
	g, err := function.Graph(given)
	return []*ir.Graph{g}, err
}

func (k *classifyCommand) print(c *console, report *classify.Report) error {
	switch {
	case k.JSON:
		return c.printJSON(report)
	case k.Explain != nil:
		text, err := explain(report, *k.Explain)
		fmt.Fprint(c.out, text)
		return err
	}
	_, err := fmt.Fprint(c.out, report)
	return err
}

// explain takes a line, or else the name of a node.
func explain(report *classify.Report, place string) (string, error) {
	if line, err := strconv.Atoi(place); err == nil {
		return report.Explain(line)
	}
	if i := slices.IndexFunc(report.Ops, func(op *classify.Op) bool { return op.Node != "" && op.Node == place }); i >= 0 {
		return report.Explain(report.Ops[i].Line)
	}
	return "", fmt.Errorf("no op that was classified is named %q, and that is no line", place)
}
