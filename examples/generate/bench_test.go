package main

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/lower"
)

// megabytes returns a field of Linux's account of this process.
func megabytes(field string) (size float64) {
	_, rest, _ := strings.Cut(string(must(os.ReadFile("/proc/self/status"))), field+":")
	must(fmt.Sscan(rest, &size))
	return size * 1024 / 1e6
}

// BenchmarkTokens makes -tokens tokens with -model, from an empty cache as llama-bench does, and picks each greedily.
// The memory is that of the process, so it is for one run: see measure.py.
func BenchmarkTokens(b *testing.B) {
	weights := float64(must(os.Stat(*modelFile + ".data")).Size())
	start := time.Now()
	program := must(Load(*modelFile, *threads))
	defer program.Close()
	ready := time.Since(start)

	var first, last, cache float64
	for b.Loop() {
		session, tokens := NewSession(program), []int{1}
		for i := range *most {
			if tokens[0] = sample(must(session.Feed(b.Context(), tokens)), 0, nil); i == 0 {
				first = megabytes("VmRSS")
			}
		}
		last, cache = megabytes("VmRSS"), 0
		for _, port := range session.Ports() {
			cache += float64(port.Shape[1]**most*port.Shape[3]*port.Type.Size()) / 1e6
		}
		session.Close()
	}
	rate, peak, target := float64(b.N**most)/b.Elapsed().Seconds(), megabytes("VmHWM"), ir.Host()
	if *threads > 0 {
		target.Threads = *threads
	}
	for unit, value := range map[string]float64{
		"s-to-start": ready.Seconds(), "tokens/s": rate, "GB/s-of-memory": must(lower.Peak(target)).GBPerSecond,
		"MB-of-weights": weights / 1e6, "MB-of-cache": cache, "MB-at-first": first, "MB-at-last": last, "MB-at-most": peak,
	} {
		b.ReportMetric(value, unit)
	}
}
