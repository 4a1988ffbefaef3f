package main

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"text/tabwriter"

	"gonum.org/v1/gonum/stat"

	"github.com/lawloom/lawloom/internal/tools/eviction"
	"github.com/lawloom/lawloom/ir"
)

// hot is the share of a kernel's instructions from which it is said to spill in its hot loops.
const hot = 0.01

// A row is what is measured of a program. Each kernel counts by its time, and the speed-ups are logarithms.
type row [len(columns)]float64

var columns = [...]string{"in kernels that spill", "spills", "reloads", "remade", "their cost", "predicted", "learned", "random", "again"}

// compare times the policy and random answers beside the heuristic, which also runs again to show the noise.
func (s *study) compare(ctx context.Context) error {
	t := tabwriter.NewWriter(s.out, 0, 0, 2, ' ', tabwriter.AlignRight)
	defer t.Flush()
	fmt.Fprint(s.out, "Percentages: of the time, of the instructions, of the time at the prices, and gains over the heuristic.\n\n")
	fmt.Fprintf(t, "\t\t%s\t\n", strings.Join(columns[:], "\t"))
	for _, isa := range isas {
		show := func(name string, r row) {
			fmt.Fprintf(t, "%s\t%s\t", name, isa)
			for _, cell := range r {
				fmt.Fprintf(t, "%.2f\t", 100*cell)
			}
			fmt.Fprintln(t)
		}
		var all, spilling []row
		err := s.each(ctx, heldOut, []ir.ISA{isa}, func(name string, subject *eviction.Subject) error {
			r, err := s.measure(ctx, subject)
			if all = append(all, r); r[0] > 0.5 {
				spilling = append(spilling, r)
			}
			if err == nil && len(s.Files) > 0 {
				show(name, r)
			}
			return err
		})
		if err != nil {
			return err
		}
		for i, rows := range [][]row{all, spilling} {
			if len(rows) > 1 {
				mean, standardError := summarize(rows)
				show(fmt.Sprintf([]string{"all %d", "%d that mostly spill"}[i], len(rows)), mean)
				show("standard error", standardError)
			}
		}
	}
	return nil
}

func summarize(rows []row) (mean, standardError row) {
	cells := make([]float64, len(rows))
	for column := range columns {
		for i, r := range rows {
			cells[i] = r[column]
		}
		mean[column], standardError[column] = stat.Mean(cells, nil), stat.StdErr(stat.StdDev(cells, nil), float64(len(rows)))
	}
	return mean, standardError
}

func (s *study) measure(ctx context.Context, subject *eviction.Subject) (cells row, err error) {
	usual, learned := subject.Allocate(nil), subject.Allocate(chooser(s.policy.weights()))
	if err := subject.Check(ctx, learned); err != nil {
		return cells, err
	}
	times, err := subject.Time(ctx, s.Rounds, usual, learned, subject.Allocate(erratic(rand.New(rand.NewPCG(1, 1)), 1)), usual)
	if err != nil {
		return cells, err
	}
	after, prices := kernelTraffic(subject, learned), s.policy.Prices
	for label, t := range kernelTraffic(subject, usual) {
		share, n := times[0][label]/times[0].Total(), t.Instructions
		if t.Spills+t.Reloads >= hot*n {
			cells[0] += share
		}
		for i, x := range []float64{t.Spills / n, t.Reloads / n, t.Remade / n, prices.share(t), -prices.slowdown(after[label], t)} {
			cells[1+i] += share * x
		}
	}
	for i, other := range times[1:] {
		cells[6+i] = math.Log(times[0].Total() / other.Total())
	}
	return cells, nil
}
