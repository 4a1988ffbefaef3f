package main

import (
	"context"
	"fmt"
	"time"

	"github.com/lawloom/lawloom/internal/tools/report"
)

type reportCommand struct {
	programFlags
	Output string        `short:"o" required:"" placeholder:"FILE.html" help:"Where to write the page."`
	Time   time.Duration `default:"200ms" placeholder:"DURATION" help:"How long to time the plan of each budget (default: ${default}). With 0, nothing runs and only one plan is made."`
}

func (*reportCommand) Help() string {
	return "Example:\n\n\tlawloom report model.mlir --laws mine.laws -o report.html\n\tlawloom report huge.mlir --time 0 -o report.html"
}

func (r *reportCommand) files() (inputs, outputs []string) { return r.sources(), []string{r.Output} }

func (r *reportCommand) Run(ctx context.Context, c *console) error {
	if r.Time < 0 {
		return fmt.Errorf("the time, %s, is negative", r.Time)
	}
	meter := c.reading(r.File)
	defer meter.stop()
	if err := r.read(c); err != nil {
		return err
	}
	page, err := report.Make(ctx, r.Request, report.Options{Time: r.Time, Progress: func(step string, done, total int) {
		meter.counter(step, "steps")(done, total)
	}})
	meter.stop()
	if err != nil {
		return err
	}
	for _, note := range page.Notes {
		fmt.Fprintf(c.err, "note: %s:\n%s\n", note.Title, note.Detail)
	}
	html, err := page.HTML()
	if err != nil {
		return err
	}
	return write(r.Output, html)
}
