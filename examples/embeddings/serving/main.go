// Serving measures what a service meets with an encoder whose inputs are integers of shape batch x length:
// the time from the file to a first result, first calls at new shapes, memory, and the cost of code for all sizes.
//
//	go run ./serving model/model.onnx
package main

import (
	"context"
	"fmt"
	"log"
	"math"
	"math/rand/v2"
	"os"
	"regexp"
	"slices"
	"time"

	"github.com/lawloom/lawloom"
)

func main() {
	if log.SetFlags(0); len(os.Args) != 2 {
		log.Fatal("usage: serving MODEL.onnx")
	}
	start := time.Now()
	general := compile(lawloom.Options{})
	timer(general, 1, 19)()
	fmt.Printf("first result after %.2f s\n", time.Since(start).Seconds())
	meetShapes(general)
	status, _ := os.ReadFile("/proc/self/status") // only Linux has it
	fmt.Printf("%s\n", regexp.MustCompile(`VmHWM:.*`).Find(status))
	compare(general, compile(lawloom.Options{Specialize: true, MaxShapes: 1}))
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func compile(options lawloom.Options) *lawloom.Program {
	return must(must(lawloom.Open(os.Args[1])).Compile(options))
}

// timer returns a function that gives the milliseconds of one call at a shape. Every token is 1, so none is masked.
func timer(p *lawloom.Program, batch, length int) func() float64 {
	ones := lawloom.Wrap(slices.Repeat([]int64{1}, batch*length), batch, length)
	inputs := slices.Repeat([]*lawloom.Array{ones}, len(p.Inputs()))
	return func() float64 {
		start := time.Now()
		must(p.Call(context.Background(), inputs...))
		return time.Since(start).Seconds() * 1e3
	}
}

func median(times ...float64) float64 { return slices.Sorted(slices.Values(times))[len(times)/2] }

// meetShapes compares the first call at each of 200 random shapes with the next ones.
func meetShapes(p *lawloom.Program) {
	rng, worst := rand.New(rand.NewPCG(1, 1)), 0.0
	for range 200 {
		call := timer(p, 1+rng.IntN(4), 1+rng.IntN(128))
		first := call()
		worst = max(worst, (first-1)/median(call(), call(), call()))
	}
	fmt.Printf("a first call takes at most %.2f times a warm one, plus 1 ms\n", worst)
}

// compare times the code for all sizes by turns with that for each shape.
func compare(general, special *lawloom.Program) {
	const fewestTurns, milliseconds = 10, 250
	shapes, logs := [][2]int{{1, 7}, {1, 19}, {1, 45}, {1, 100}, {1, 256}, {4, 30}, {16, 12}, {8, 128}}, 0.0
	for _, shape := range shapes {
		calls := [2]func() float64{timer(general, shape[0], shape[1]), timer(special, shape[0], shape[1])}
		var times [2][]float64
		for turn, spent := 0, 0.0; turn < fewestTurns || spent < milliseconds; turn++ {
			calls[turn%2]() // which brings its weights back into the caches
			times[turn%2] = append(times[turn%2], calls[turn%2]())
			spent += times[turn%2][turn/2]
		}
		dynamic, static := median(times[0]...), median(times[1]...)
		logs += math.Log(dynamic / static)
		fmt.Printf("%2d x %-3d %6.2f ms for any size, %6.2f ms for this one: %.2f\n", shape[0], shape[1], dynamic, static, dynamic/static)
	}
	fmt.Printf("geometric mean %.2f\n", math.Exp(logs/float64(len(shapes))))
}
