package ram

import (
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// ballast counts as live heap and is never touched. Without it a small process collects
// after every few megabytes, which takes a third of the time of compiling a model.
const ballast = 24 << 20

// Churn runs work that makes much garbage, and then returns that to the system. The work holds at least some
// bytes. It changes no setting of the collector, and leaves a heap alone that is large beside the garbage.
func Churn(holds int, work func()) {
	live, before := heap()
	var weight []byte
	if live+uint64(holds) < ballast { // a larger heap would only grow by as much garbage again
		weight = make([]byte, ballast)
	}
	work()
	runtime.KeepAlive(weight)
	if _, after := heap(); after-before > live {
		debug.FreeOSMemory()
	}
}

// MakeRoom returns the heap's garbage to the system, before some bytes outside the heap are filled. It leaves
// a heap alone that is small, or so large that collecting it would take far longer than the filling.
func MakeRoom(bytes int) {
	samples := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}, {Name: "/memory/classes/heap/free:bytes"}}
	metrics.Read(samples)
	held := samples[0].Value.Uint64() + samples[1].Value.Uint64()
	if live, _ := heap(); held > 4*ballast && live < 4*uint64(bytes) {
		debug.FreeOSMemory()
	}
}

// heap returns the bytes that the last collection found live, and all that have been allocated.
func heap() (live, allocated uint64) {
	samples := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/gc/heap/allocs:bytes"}}
	metrics.Read(samples)
	return samples[0].Value.Uint64(), samples[1].Value.Uint64()
}
