package lower

import (
	"context"
	"math"
	"time"

	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/loop"
)

// A Roofline is the most that a machine was measured to do.
type Roofline struct {
	GFLOPS      float64 // in f32, counting an FMA as two
	GBPerSecond float64 // read from memory
}

const (
	probeTime  = 60 * time.Millisecond // of each of the two
	cacheTime  = 10 * time.Millisecond // of a probe of a cache, whose calls are short
	probeSteps = 1 << 16               // the FMAs on each accumulator in one iteration

	// The memory that is read is several times the last cache, within these limits.
	fewestProbeBytes, mostProbeBytes = 64 << 20, 256 << 20
	probePieceBytes                  = 1 << 20
	probeStreams                     = 4 // a core fetches more when it reads in several places

	// A thread reads at least a page, and where it has only one piece it reads on until a call's own cost is lost in that.
	fewestPieceBytes, repeatedBytes = 4 << 10, 8 << 20
)

// Peak measures this machine with the target's instruction set and threads. It
// takes about 0.2 s, and is only as good as the machine is quiet.
func Peak(target ir.Target) (Roofline, error) {
	t := loop.Type{Elem: ir.F32, Lanes: target.ISA.VectorBytes() / 4}
	pieces, accumulators := 8*max(target.Threads, 1), target.ISA.Registers()*3/4
	computing, err := fastest(arithmeticProbe(t, pieces, accumulators), target, probeTime)
	if err != nil {
		return Roofline{}, err
	}
	bytes := beyondCaches(target)
	reading, err := fastest(memoryProbe(t, bytes, probePieceBytes), target, probeTime)
	if err != nil {
		return Roofline{}, err
	}
	flops := 2 * float64(t.Lanes*accumulators*pieces) * probeSteps
	return Roofline{GFLOPS: flops / float64(computing), GBPerSecond: float64(bytes) / float64(reading)}, nil
}

func beyondCaches(target ir.Target) int {
	return min(max(4*target.L3, fewestProbeBytes), mostProbeBytes) / probePieceBytes * probePieceBytes
}

// CacheBandwidth measures the GB/s at which the threads read about so many bytes, over and over.
// It returns 0 if they are more than the caches hold.
func CacheBandwidth(target ir.Target, bytes int) (float64, error) {
	if bytes > beyondCaches(target)/2 {
		return 0, nil
	}
	t, threads := loop.Type{Elem: ir.F32, Lanes: target.ISA.VectorBytes() / 4}, max(target.Threads, 1)
	piece := min(max(bytes/threads/fewestPieceBytes, 1)*fewestPieceBytes, probePieceBytes)
	pieces, passes := max(bytes/piece/threads, 1)*threads, 1
	p := memoryProbe(t, pieces*piece, piece)
	if each := p.Body[0].(*loop.For); pieces == threads {
		passes = repeatedBytes / piece
		each.Body = loop.Block{&loop.For{Var: 2, Hi: ir.Fixed(passes), Body: each.Body}}
	}
	reading, err := fastest(p, target, cacheTime)
	if err != nil {
		return 0, err
	}
	return float64(pieces*piece*passes) / float64(reading), nil
}

// fastest returns the shortest time of the calls within a duration, and of three at least.
func fastest(p *loop.Program, target ir.Target, duration time.Duration) (time.Duration, error) {
	e, err := Compile(p, target)
	if err != nil {
		return 0, err
	}
	defer e.Close()
	best := time.Duration(math.MaxInt64)
	for first, calls := time.Now(), 0; calls < 3 || time.Since(first) < duration; calls++ {
		start := time.Now()
		if err := e.Call(context.Background(), nil, nil); err != nil {
			return 0, err
		}
		best = min(best, time.Since(start))
	}
	return best, nil
}

// probe returns a program whose parallel iterations (d0) each fold some steps
// (d1) into accumulators. The last of a step's values is an accumulator's next.
func probe(t loop.Type, pieces, steps, accumulators int, step func(i int, state, half *loop.Value) []*loop.Value) *loop.Program {
	sink := &loop.Buffer{Name: "sink", Type: t.Elem, Len: t.Lanes, Kind: loop.Private}
	half := &loop.Value{Kind: loop.Splat, Type: t, Bits: t.Elem.FromFloat(0.5)}
	inner := &loop.For{Var: 1, Hi: ir.Fixed(steps)}
	outer := &loop.For{Hi: ir.Fixed(pieces), Parallel: true, Body: loop.Block{half, inner}}
	for i := range accumulators {
		c := loop.Carry{State: &loop.Value{Kind: loop.Carried, Type: t}, Init: half}
		for _, c.Next = range step(i, c.State, half) {
			inner.Body = append(inner.Body, c.Next)
		}
		inner.Carries = append(inner.Carries, c)
		outer.Body = append(outer.Body, &loop.Store{Access: loop.Access{Buffer: sink, Stride: 1}, Value: c.State})
	}
	return &loop.Program{Name: "peak", Buffers: []*loop.Buffer{sink}, Body: loop.Block{outer}, PrivateBytes: t.Lanes * 4}
}

func arithmeticProbe(t loop.Type, pieces, accumulators int) *loop.Program {
	return probe(t, pieces, probeSteps, accumulators, func(_ int, state, half *loop.Value) []*loop.Value {
		return []*loop.Value{{Kind: loop.Apply, Type: t, Op: ir.OpFMA, Args: []*loop.Value{half, half, state}}}
	})
}

func memoryProbe(t loop.Type, bytes, pieceBytes int) *loop.Program {
	piece, stream := pieceBytes/4, pieceBytes/4/probeStreams
	data := &loop.Buffer{Name: "data", Type: t.Elem, Len: bytes / 4, Kind: loop.Packed}
	at := ir.Var(0).Times(piece).Add(ir.Var(1).Times(t.Lanes))
	p := probe(t, data.Len/piece, stream/t.Lanes, probeStreams, func(i int, state, _ *loop.Value) []*loop.Value {
		x := &loop.Value{Kind: loop.Load, Type: t, Access: loop.Access{Buffer: data, Offset: at.Plus(i * stream), Stride: 1}}
		return []*loop.Value{x, {Kind: loop.Apply, Type: t, Op: ir.OpAdd, Args: []*loop.Value{state, x}}}
	})
	// Pages that were never written would all be the same page of zeros.
	const page = 1024
	one := &loop.Value{Kind: loop.Splat, Type: t, Bits: t.Elem.FromFloat(1)}
	touch := &loop.Store{Access: loop.Access{Buffer: data, Offset: ir.Var(0).Times(page), Stride: 1}, Value: one}
	p.Buffers = append(p.Buffers, data)
	p.Prologue = loop.Block{&loop.For{Hi: ir.Fixed(data.Len / page), Parallel: true, Body: loop.Block{one, touch}}}
	return p
}
