package main

import (
	"context"
	"fmt"
	"math"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/lawloom/lawloom/internal/measure"
	"github.com/lawloom/lawloom/ir"
)

type benchCommand struct {
	jobFlags
	JSON bool          `help:"Print JSON, and do not measure the machine's peak."`
	Time time.Duration `default:"500ms" placeholder:"DURATION" help:"How long to keep calling, at the least (default: ${default})."`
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
		profile, err := measure.ProfileOf(ctx, j.code, j.inputs, b.Time)
		if m.stop(); err != nil {
			return err
		}
		if b.JSON {
			return c.printJSON(newBenchReport(j, profile))
		}
		t := c.table()
		defer t.Flush()
		j.describe(t)
		return printProfile(t, j, profile)
	})
}

// A benchReport is the output of --json.
type benchReport struct {
	Seconds          float64        `json:"seconds"`
	Calls            int            `json:"calls"`
	Samples          int            `json:"samples"`
	CompileSeconds   float64        `json:"compile_seconds"`
	WorkspaceBytes   int            `json:"workspace_bytes"`
	DriftBound       float64        `json:"drift_bound"`
	Operations       float64        `json:"operations"`
	Folded           float64        `json:"folded_operations"`
	Removed          float64        `json:"removed_operations"`
	Executed         float64        `json:"executed_operations"`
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
	Varies     bool    `json:"varies,omitempty"`
}

func newBenchReport(j *job, profile *measure.Profile) benchReport {
	schedule, target := j.code.Schedule, j.code.Target
	saved := schedule.Savings()
	r := benchReport{
		Seconds: profile.Median.Seconds(), Calls: profile.Calls, Samples: profile.Samples, CompileSeconds: j.compileTime.Seconds(),
		WorkspaceBytes: schedule.Workspace(), CPU: target.CPU, ISA: target.ISA, Threads: target.Threads,
		Operations: saved.Written, Folded: saved.Folded, Removed: saved.Removed, Bytes: schedule.Traffic(),
		Random: j.random, ChosenBy: "plan", Kernels: []kernelReport{},
	}
	if choice := j.code.Choice; choice != nil {
		if r.ChosenBy, r.PredictedSeconds = "analytic", choice.Seconds; choice.Learned {
			r.ChosenBy = "learned"
		}
	}
	for _, drift := range schedule.Drifts() {
		r.DriftBound = max(r.DriftBound, drift.Bound)
	}
	for _, k := range profile.Kernels {
		r.Executed += k.Operations
		r.Kernels = append(r.Kernels, kernelReport{k.Kernel.Label(), k.Median.Seconds(), k.Operations, k.Bytes, k.Varies})
	}
	return r
}

func printProfile(t *table, j *job, profile *measure.Profile) error {
	roofs, err := measure.RoofsOf(j.code.Target)
	if err != nil {
		return err
	}
	r := newBenchReport(j, profile)
	var total time.Duration
	for _, k := range profile.Kernels {
		total += k.Median
	}
	t.row("compile", "%s", duration(j.compileTime))
	t.row("call", "%s, the median of %s", duration(profile.Median), humanize.Comma(int64(profile.Calls)))
	if r.Operations > 0 {
		t.row("work", "%s", r.describeWork())
	}
	printArithmetic(t, profile, roofs)
	traffic, peak := r.Bytes/r.Seconds/1e9, roofs.Bandwidth(r.Bytes)
	t.row("traffic", "%.1f GB/s, %.0f%% of the measured peak of %.1f for %s", traffic, 100*traffic/peak, peak, humanize.IBytes(uint64(r.Bytes)))
	t.row("workspace", "%s", humanize.IBytes(uint64(r.WorkspaceBytes)))
	t.row("drift bound", "%.2g", r.DriftBound)
	t.row("samples", "%s of each kernel, whose medians add up to %s", humanize.Comma(int64(r.Samples)), duration(total))
	if doubt := profile.Doubt(); doubt != "" {
		t.row("note", "%s", doubt)
	}

	t.row("kernels", "time\tshare\tGFLOP/s\tGB/s\troofline\tname")
	for _, k := range profile.Kernels {
		seconds, rates := max(k.Median, time.Nanosecond).Seconds(), "    -\t    -\t   -"
		if !k.Varies {
			rates = fmt.Sprintf("%5.1f\t%5.1f\t%3.0f%%", k.Operations/seconds/1e9, k.Bytes/seconds/1e9, 100*roofs.Limit(k.Load, r.Bytes).Seconds()/seconds)
		}
		t.row("", "%s\t%3.0f%%\t%s\t%s", duration(k.Median), 100*seconds/max(total, time.Nanosecond).Seconds(), rates, k.Kernel.Label())
	}
	return nil
}

// printArithmetic leaves out the kernels whose work is not known.
func printArithmetic(t *table, profile *measure.Profile, roofs *measure.Roofs) {
	var operations, issued float64
	var counted time.Duration
	took, remark := profile.Median, ""
	for _, k := range profile.Kernels {
		if k.Varies {
			remark = ", where the data do not decide the work"
		} else {
			operations, issued, counted = operations+k.Operations, issued+k.Issued, counted+k.Median
		}
	}
	if remark != "" {
		took = counted
	}
	if operations > 0 {
		gflops, peak := operations/float64(max(took, time.Nanosecond)), roofs.GFLOPS*operations/issued
		t.row("arithmetic", "%.1f GFLOP/s executed, %.0f%% of the measured peak of %.1f%s", gflops, 100*gflops/peak, peak, remark)
	}
}

func (r benchReport) describeWork() string {
	flop := func(operations float64) string {
		value, prefix := humanize.ComputeSI(operations)
		return humanize.Ftoa(math.Round(10*value)/10) + " " + prefix + "FLOP"
	}
	text := flop(r.Operations) + " as written"
	if r.Folded > 0 {
		text += ", " + flop(r.Folded) + " of it folded at compile time"
	}
	if r.Removed > 0 {
		text += ", " + flop(r.Removed) + " of it removed by laws"
	}
	return text
}
