package lawloom_test

import (
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"regexp"
	"slices"
	"testing"
	"time"

	"github.com/lawloom/lawloom"
)

var served = flag.String("encoder", "", "an ONNX model whose inputs are integers of shape batch x length, for the benchmarks of serving")

func serve(b *testing.B, options lawloom.Options) *lawloom.Program {
	if *served == "" {
		b.Skip("name a model with -encoder")
	}
	module, err := lawloom.Open(*served)
	if err != nil {
		b.Fatal(err)
	}
	program, err := module.Compile(options)
	if err != nil {
		b.Fatal(err)
	}
	b.Cleanup(func() { _ = program.Close() })
	return program
}

// timer returns a function that times one call at a shape. Every token is 1, so none is masked.
func timer(b *testing.B, p *lawloom.Program, batch, length int) func() float64 {
	inputs := slices.Repeat([]*lawloom.Array{lawloom.Wrap(slices.Repeat([]int64{1}, batch*length), batch, length)}, len(p.Inputs()))
	return func() float64 {
		start := time.Now()
		if _, err := p.Call(b.Context(), inputs...); err != nil {
			b.Fatal(err)
		}
		return time.Since(start).Seconds()
	}
}

func median(times []float64) float64 { return slices.Sorted(slices.Values(times))[len(times)/2] }

// BenchmarkFirstResult goes from the file to the result of one call.
func BenchmarkFirstResult(b *testing.B) {
	for b.Loop() {
		program := serve(b, lawloom.Options{})
		timer(b, program, 1, 19)()
		_ = program.Close()
	}
}

// BenchmarkNewShapes meets 200 shapes. It is the process's only work: run it alone, with -benchtime 1x.
func BenchmarkNewShapes(b *testing.B) {
	program := serve(b, lawloom.Options{})
	rng, worst, late := rand.New(rand.NewPCG(1, 1)), 0.0, 0
	for range 200 {
		batch, length := 1+rng.IntN(4), 1+rng.IntN(128)
		call := timer(b, program, batch, length)
		first, warm := call(), median([]float64{call(), call(), call()})
		if worst = max(worst, (first-1e-3)/warm); first > 1.5*warm+1e-3 {
			late++
			b.Logf("%dx%d: first %.2f ms, warm %.2f ms", batch, length, 1e3*first, 1e3*warm)
		}
	}
	b.ReportMetric(worst, "worst-first/warm")
	b.ReportMetric(float64(late), "late-calls")
	status, _ := os.ReadFile("/proc/self/status")
	if peak := regexp.MustCompile(`VmHWM:\s*(\d+)`).FindSubmatch(status); peak != nil {
		var kibibytes float64
		_, _ = fmt.Sscan(string(peak[1]), &kibibytes)
		b.ReportMetric(kibibytes*1024/1e6, "peak-MB")
	}
}

// BenchmarkAnySize times the code for all sizes by turns with that for each shape.
func BenchmarkAnySize(b *testing.B) {
	general, special := serve(b, lawloom.Options{}), serve(b, lawloom.Options{Specialize: true, MaxShapes: 1})
	shapes, logs := [][2]int{{1, 7}, {1, 19}, {1, 45}, {1, 100}, {1, 256}, {4, 30}, {16, 12}, {8, 128}}, 0.0
	for _, shape := range shapes {
		calls, times := [2]func() float64{timer(b, general, shape[0], shape[1]), timer(b, special, shape[0], shape[1])}, [2][]float64{}
		for turn, spent := 0, 0.0; turn < 8 || spent < 0.5; turn++ {
			calls[turn%2]() // which brings its weights back into the caches
			times[turn%2] = append(times[turn%2], calls[turn%2]())
			spent += 2 * times[turn%2][turn/2]
		}
		dynamic, static := median(times[0]), median(times[1])
		logs += math.Log(dynamic / static)
		b.Logf("%dx%d: %.2f ms for any size, %.2f ms for this one: %.2f", shape[0], shape[1], 1e3*dynamic, 1e3*static, dynamic/static)
	}
	b.ReportMetric(math.Exp(logs/float64(len(shapes))), "dynamic/static")
}
