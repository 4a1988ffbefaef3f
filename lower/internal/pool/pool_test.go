package pool

import (
	"runtime"
	"slices"
	"sync"
	"testing"
)

type jobFunc func(thread, piece int) bool

func (f jobFunc) Do(thread, piece int) bool { return f(thread, piece) }

func TestEachPieceRunsOnce(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(4))
	p := New(4)
	defer p.Close()
	var callers sync.WaitGroup
	for range 3 {
		callers.Go(func() {
			for round := range 500 {
				runs := make([]int, round%70)
				p.Run(jobFunc(func(_, piece int) bool {
					if runs[piece]++; piece%16 == 0 {
						runtime.Gosched()
					}
					return true
				}), len(runs))
				if slices.ContainsFunc(runs, func(n int) bool { return n != 1 }) {
					t.Errorf("the pieces ran %v times", runs)
					return
				}
			}
		})
	}
	callers.Wait()
}

func awaitSleep(p *Pool) {
	for i := 1; i < len(p.threads); i++ {
		for !p.threads[i].asleep.Load() {
			runtime.Gosched()
		}
	}
}

func TestWorkersSleepAndWakeToTheirOwnShares(t *testing.T) {
	const threads, share = 3, 10
	p := New(threads)
	defer p.Close()
	for range 3 {
		awaitSleep(p)
		// Nobody can steal before everybody has begun.
		var begun sync.WaitGroup
		begun.Add(threads)
		firsts := []int{-1, -1, -1}
		p.Run(jobFunc(func(thread, piece int) bool {
			if firsts[thread] < 0 {
				firsts[thread] = piece
				begun.Done()
				begun.Wait()
			}
			return true
		}), threads*share)
		if !slices.Equal(firsts, []int{0, share, 2 * share}) {
			t.Errorf("the threads began with pieces %v", firsts)
		}
	}
}

func TestOnePieceWakesNobody(t *testing.T) {
	p := New(2)
	defer p.Close()
	awaitSleep(p)
	ran := false
	p.Run(jobFunc(func(thread, _ int) bool {
		ran = thread == 0 && p.threads[1].asleep.Load()
		return true
	}), 1)
	if !ran {
		t.Error("the caller did not run the piece alone")
	}
}
