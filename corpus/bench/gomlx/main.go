// Command gomlx times an ONNX model on GoMLX's pure-Go back end, for models.py.
// It writes the first result, and prints the median seconds of a call.
//
//	GOTOOLCHAIN=go1.27.3 GOEXPERIMENT=simd go build
//	./gomlx model.onnx inputs.npz result.npy 2
//
// Without GOEXPERIMENT, GoMLX has no vector kernels.
package main

import (
	"fmt"
	"log"
	"os"
	"slices"
	"time"

	"github.com/gomlx/compute/gobackend"
	"github.com/gomlx/gomlx/core/graph"
	"github.com/gomlx/gomlx/core/tensors/numpy"
	"github.com/gomlx/gomlx/ml/model"
	"github.com/gomlx/onnx-gomlx/onnx/parser"
)

// The other contenders are timed for as many calls, and as long.
const (
	leastCalls = 5
	leastTime  = 500 * time.Millisecond
)

func main() {
	if len(os.Args) != 5 {
		log.Fatal("usage: gomlx MODEL.onnx INPUTS.npz RESULT.npy THREADS")
	}
	network, arrays := must(parser.ParseFile(os.Args[1])), must(numpy.FromNpzFile(os.Args[2]))
	store := model.NewStore()
	check(network.VariablesToScope(store.RootScope()))
	names, _ := network.Inputs()
	var inputs []any
	for _, name := range names {
		inputs = append(inputs, arrays[name])
	}
	backend := must(gobackend.New("parallelism=" + os.Args[4]))
	exec := must(model.NewExec(backend, store, func(scope *model.Scope, nodes []*graph.Node) []*graph.Node {
		named := map[string]*graph.Node{}
		for i, name := range names {
			named[name] = nodes[i]
		}
		return network.CallGraph(scope, nodes[0].Graph(), named)
	})).DonateStore() // which makes the weights constants
	check(numpy.ToNpyFile(must(exec.Call(inputs...))[0], os.Args[3]))

	var times []time.Duration
	for begun := time.Now(); len(times) < leastCalls || time.Since(begun) < leastTime; {
		start := time.Now()
		results := must(exec.Call(inputs...))
		times = append(times, time.Since(start))
		for _, result := range results {
			check(result.FinalizeAll()) // so that the next call takes the same buffers
		}
	}
	slices.Sort(times)
	fmt.Println(times[len(times)/2].Seconds())
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
