package main

import (
	"context"
	"fmt"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/lawloom/lawloom/internal/diag"
	"github.com/lawloom/lawloom/internal/driver"
	"github.com/lawloom/lawloom/internal/measure"
	"github.com/lawloom/lawloom/ir"
)

// jobFlags are those of the commands that execute a program.
type jobFlags struct {
	programFlags
	Print   string `enum:",${stages}" default:"" placeholder:"STAGE" group:"Compiling" help:"Print a stage and stop: ${stages}."`
	Dynamic bool   `group:"Compiling" help:"Use the code for all sizes, as the library does, and not code for those of the inputs."`
}

// A job is a compiled program and its inputs.
type job struct {
	code        *driver.Executable
	compileTime time.Duration
	inputs      []*ir.Array
	results     []string // their names
	random      string   // what was made up, or ""
}

// A runMode is how a command differs from those that measure.
type runMode struct {
	interpret   bool
	realWeights bool // whether its results will be taken for the program's own
}

// execute compiles the program and passes it on, unless a stage is to be printed.
func (f *jobFlags) execute(ctx context.Context, c *console, how runMode, use func(*job) error) error {
	m := c.reading(f.File)
	defer m.stop()
	options, err := f.open(c)
	if err != nil {
		return err
	}
	options.Interpret = how.interpret
	f.RealWeights = how.realWeights && f.Print == ""
	loaded, err := measure.Load(m.stages(ctx, "scaling random weights"), f.Request, how.interpret)
	if err == nil && (f.Dynamic || options.Plan != nil && options.Plan.IsDynamic()) {
		err = loaded.Generalize(f.Request)
		options.Sizes, options.MayRefuse = loaded.Sizes, true
	}
	if m.stop(); err != nil {
		return err
	}
	c.noteLaws(options.Theory)
	if loaded.Note != "" {
		fmt.Fprintln(c.err, "note:", loaded.Note)
	}
	if f.Print != "" {
		m := c.meter("compiling")
		text, err := driver.Print(loaded.Graph, options, f.Print)
		m.stop()
		fmt.Fprint(c.out, text)
		return err
	}
	j := &job{inputs: loaded.Inputs, results: loaded.Results, random: loaded.Random}
	return j.compileAnd(c, loaded.Graph, options, use)
}

func (j *job) compileAnd(c *console, g *ir.Graph, options driver.Options, use func(*job) error) (err error) {
	m, start := c.meter("compiling"), time.Now()
	j.code, err = driver.Compile(g, options)
	j.compileTime = time.Since(start)
	if m.stop(); err != nil {
		return err
	}
	defer j.code.Close()
	if err := j.fitsBeside(0); err != nil {
		return err
	}
	return use(j)
}

// fitsBeside returns an error if a call, with its workspace and some more bytes, cannot fit in memory.
func (j *job) fitsBeside(more int) error {
	if j.code.IsNative() {
		more += j.code.Schedule.Workspace()
	}
	return measure.FitsBeside(j.code.Graph, !j.code.IsNative(), more)
}

// needNative refuses to measure the interpreter.
func (j *job) needNative() error {
	if j.code.IsNative() {
		return nil
	}
	return diag.Errorf(diag.Span{}, "%w", measure.ErrNotNative).WithHint("lawloom run interprets the program")
}

// describe starts a report with what was compiled, for which machine, and on what data.
func (j *job) describe(t *table) {
	target := j.code.Target
	t.row("machine", "%s, %s, %s", target.CPU, target.ISA, english.Plural(target.Threads, "thread", ""))
	if j.random != "" {
		t.row("data", "%s", j.random)
	}
}
