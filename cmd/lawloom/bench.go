package main

import (
	"context"
	"fmt"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/lawloom/lawloom/internal/measure"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/lower"
)

type benchCommand struct {
	jobFlags
	JSON bool          `help:"Print JSON, and do not measure the machine's peak."`
	Time time.Duration `default:"500ms" placeholder:"DURATION" help:"How long to keep calling (default: ${default})."`
}

func (*benchCommand) Help() string {
	return "Example:\n\n\tlawloom bench attention.mlir --threads 1 --memory 2MiB"
}

func (b *benchCommand) Run(ctx context.Context, c *console) error {
	return b.execute(ctx, c, runMode{}, func(j *job) error {
		if err := j.needNative(); err != nil {
			return err
		}
		m := c.meter("timing")
		timing, err := measure.Time(ctx, j.code, j.inputs, b.Time)
		if m.stop(); err != nil {
			return err
		}
		if b.JSON {
			return c.printJSON(newBenchReport(j, timing))
		}
		t := c.table()
		defer t.Flush()
		j.describe(t)
		return printTiming(t, j, timing)
	})
}

// A benchReport is the output of --json.
type benchReport struct {
	Seconds          float64        `json:"seconds"`
	Calls            int            `json:"calls"`
	CompileSeconds   float64        `json:"compile_seconds"`
	WorkspaceBytes   int            `json:"workspace_bytes"`
	DriftBound       float64        `json:"drift_bound"`
	Operations       float64        `json:"operations"`
	Bytes            float64        `json:"traffic_bytes"`
	CPU              string         `json:"cpu"`
	ISA              ir.ISA         `json:"isa"`
	Threads          int            `json:"threads"`
	ChosenBy         string         `json:"chosen_by"`
	PredictedSeconds float64        `json:"predicted_seconds,omitempty"`
	Random           string         `json:"random,omitempty"`
	Kernels          []kernelReport `json:"kernels"`
}

type kernelReport struct {
	Name       string  `json:"name"`
	Seconds    float64 `json:"seconds"`
	Operations float64 `json:"operations"`
	Bytes      float64 `json:"traffic_bytes"`
}

func newBenchReport(j *job, timing measure.Timing) benchReport {
	schedule, target := j.code.Schedule, j.code.Target
	r := benchReport{
		Seconds: timing.Median.Seconds(), Calls: timing.Calls, CompileSeconds: j.compileTime.Seconds(),
		WorkspaceBytes: schedule.Workspace(), CPU: target.CPU, ISA: target.ISA, Threads: target.Threads,
		Random: j.random, ChosenBy: "plan", Kernels: []kernelReport{},
	}
	if choice := j.code.Choice; choice != nil {
		if r.ChosenBy, r.PredictedSeconds = "analytic", choice.Seconds; choice.Learned {
			r.ChosenBy = "learned"
		}
	}
	r.Operations, r.Bytes = schedule.Work()
	for _, drift := range schedule.Drifts() {
		r.DriftBound = max(r.DriftBound, drift.Bound)
	}
	for i, load := range schedule.Loads() {
		k := timing.Kernels[i]
		r.Kernels = append(r.Kernels, kernelReport{k.Label, k.Time.Seconds(), load.Operations, load.Bytes})
	}
	return r
}

func printTiming(t *table, j *job, timing measure.Timing) error {
	peak, err := lower.Peak(j.code.Target)
	if err != nil {
		return err
	}
	r := newBenchReport(j, timing)
	rate := func(amount, peak float64, unit string) string {
		giga := amount / r.Seconds / 1e9
		return fmt.Sprintf("%.1f %s, %.0f%% of the measured peak of %.1f", giga, unit, 100*giga/peak, peak)
	}
	t.row("compile", "%s", duration(j.compileTime))
	t.row("call", "%s, the median of %s", duration(timing.Median), humanize.Comma(int64(timing.Calls)))
	if r.Operations > 0 {
		t.row("arithmetic", "%s", rate(r.Operations, peak.GFLOPS, "GFLOP/s as written"))
	}
	t.row("traffic", "%s", rate(r.Bytes, peak.GBPerSecond, "GB/s"))
	t.row("workspace", "%s", humanize.IBytes(uint64(r.WorkspaceBytes)))
	t.row("drift bound", "%.2g", r.DriftBound)

	total := time.Nanosecond
	for _, k := range timing.Kernels {
		total += k.Time
	}
	t.row("kernels", "time\tshare\tGFLOP/s\tGB/s\troofline\tname")
	for i, k := range r.Kernels {
		gflops, traffic := k.Operations/k.Seconds/1e9, k.Bytes/k.Seconds/1e9
		t.row("", "%s\t%3.0f%%\t%5.1f\t%5.1f\t%3.0f%%\t%s", duration(timing.Kernels[i].Time), 100*k.Seconds/total.Seconds(),
			gflops, traffic, 100*max(gflops/peak.GFLOPS, traffic/peak.GBPerSecond), k.Name)
	}
	return nil
}
