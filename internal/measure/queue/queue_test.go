package queue

import (
	"bufio"
	"context"
	"errors"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/lawloom/lawloom/costpolicy"
	"github.com/lawloom/lawloom/internal/measure"
	"github.com/lawloom/lawloom/ir"
)

// stuckWorker starts a process that takes one job. It returns what waits for that, kills it, and gives the job's plan.
func (s *site) stuckWorker() (kill func() string) {
	child := exec.CommandContext(s.Context(), must(os.Executable()), "stuck", s.access.URL)
	stdin, stdout := must(child.StdinPipe()), bufio.NewReader(must(child.StdoutPipe()))
	check(child.Start())
	s.Cleanup(func() { _, _ = stdin.Close(), child.Wait() })
	return func() string {
		plan := must(stdout.ReadString('\n'))
		check(child.Process.Kill())
		return strings.TrimSpace(plan)
	}
}

func TestAKilledWorkerLosesNothing(t *testing.T) {
	s := newSite(t, beat)
	kill := s.stuckWorker()
	r := s.runner()
	finish := s.expect(r, numbered(anything, 1, 60))
	if plan := kill(); plan != "1" {
		t.Errorf("the worker died in job %s", plan)
	}
	a, b := s.work(zen, s.echo), s.work(zen, s.echo)
	finish()
	s.wantEachMeasuredOnce(60)
	s.until("an empty queue", func() bool { return s.queued(r.Queue) == 0 })
	a.stop()
	b.stop()
	if count := a.count() + b.count(); count != 60 {
		t.Errorf("the workers count %d jobs", count)
	}
}

func TestAJobThatKillsEveryWorker(t *testing.T) {
	s := newSite(t, beat)
	kill := s.stuckWorker()
	wait := begin(t.Context(), s.runner(), numbered(anything, 1, 1))
	kill()
	for range maxAttempts - 1 {
		s.stuckWorker()()
	}
	s.work(zen, s.echo)
	if m := must(wait())[0]; m.Failure != "3 workers died while they measured it" {
		t.Errorf("got %+v", m)
	}
	s.wantEachMeasuredOnce(0)
}

func TestOnlyTheFirstResultCounts(t *testing.T) {
	s := newSite(t, steadyBeat)
	measuring, begun, open := s.gated()
	s.work(zen, measuring)
	r := s.runner()
	wait := begin(t.Context(), r, numbered(anything, 1, 2))
	<-begun
	// A worker that passed for dead reports twice, and the one that has the job now a third time.
	late := &activeWorker{Queue: s.connect(), Worker: Worker{Machine: zen}}
	id := strings.Split(r.prefix, ".")[3] + ".1"
	for _, seconds := range []float64{7, 8} {
		must(late.tell(id, report{Event: measured, Measurement: &costpolicy.Measurement{Seconds: seconds, BaselineSeconds: 1}}))
	}
	open()
	if ms := must(wait()); len(ms) != 2 || ms[0].Seconds != 7 || ms[1].Seconds != 2 {
		t.Errorf("got %+v", ms)
	}
	// A copy of a finished job is not measured.
	must(r.js.Publish(t.Context(), r.prefix+"2", encode(r.batch.tasks[1].job)))
	s.expect(r, numbered(anything, 3, 1))()
	if s.calls["2"] != 1 {
		t.Errorf("job 2 was measured %d times", s.calls["2"])
	}
}

func TestAJobOutlastsTheAckWait(t *testing.T) {
	s := newSite(t, 2*beat)
	measuring, begun, open := s.gated()
	s.work(zen, measuring)
	s.work(zen, measuring)
	finish := s.expect(s.runner(), numbered(anything, 1, 1))
	<-begun
	s.until("a note of the wait", func() bool { return s.noted("still waiting for 1 job on AMD-1-1 (avx512, 4 threads)") })
	open()
	finish()
	s.wantEachMeasuredOnce(1)
}

func TestTwoCoordinatorsAndOneJobAtATime(t *testing.T) {
	s := newSite(t, steadyBeat)
	for range 2 {
		var busy atomic.Bool
		s.work(zen, func(ctx context.Context, j measure.Job, timeout time.Duration) (costpolicy.Measurement, error) {
			if busy.Swap(true) {
				t.Error("a worker has two jobs")
			}
			defer busy.Store(false)
			time.Sleep(time.Millisecond)
			return s.echo(ctx, j, timeout)
		})
	}
	a, b := s.runner(), s.runner()
	for first := 1; first < 200; first += 50 {
		finishA, finishB := s.expect(a, numbered(anything, first, 25)), s.expect(b, numbered(anything, first+25, 25))
		finishA()
		finishB()
	}
	s.wantEachMeasuredOnce(200)
}

func TestKinds(t *testing.T) {
	s := newSite(t, steadyBeat)
	smallZen := zen
	smallZen.Threads = 1
	for _, m := range []ir.Target{zen, zen, zen, xeon, xeon, smallZen, ir.Host()} {
		s.work(m, func(context.Context, measure.Job, time.Duration) (costpolicy.Measurement, error) {
			return costpolicy.Measurement{Failure: machine(m).String()}, nil
		})
	}
	var machines []ir.Target
	var widths []int
	for _, r := range s.runners(4, Demand{Wait: forever, Timeout: forever}) {
		machines, widths = append(machines, r.Machine()), append(widths, r.Width())
		for _, m := range must(r.Run(t.Context(), numbered(anything, 1, 10))) {
			if m.Failure != machine(r.Machine()).String() {
				t.Errorf("a job for %v was measured on %s", r.Machine(), m.Failure)
			}
		}
	}
	if !slices.Equal(machines, []ir.Target{ir.Host(), zen, xeon, smallZen}) || !slices.Equal(widths, []int{1, 3, 2, 1}) {
		t.Errorf("got %v with the widths %v", machines, widths)
	}
	if r := s.runners(1, Demand{Model: "intel-1-2"})[0]; r.Machine() != xeon {
		t.Errorf("chose %v", r.Machine())
	}
	_, err := s.connect().Runners(t.Context(), Demand{Model: "Z80"})
	wantError(t, err, "no worker of the kind Z80 is connected to "+s.access.URL+", only of ")
	wantError(t, err, "Intel-1-2 (avx2, 2 threads)")
}

func TestWaitingForWorkers(t *testing.T) {
	s := newSite(t, beat)
	q := s.connect()
	_, err := q.Runners(t.Context(), Demand{})
	wantError(t, err, "no worker is connected to "+s.access.URL)

	found := make(chan []measure.Runner)
	go func() { found <- must(q.Runners(t.Context(), Demand{Wait: forever, Timeout: forever})) }()
	s.until("a note of the wait", func() bool { return s.noted("; waiting up to 1m0s") })
	w := s.work(zen, s.echo)
	r := (<-found)[0].(*runner)
	s.expect(r, numbered(anything, 1, 1))()

	w.stop()
	w.count()
	r.demand.Wait = beat
	_, err = r.Run(t.Context(), numbered(anything, 2, 5))
	wantError(t, err, "no worker of the kind AMD-1-1 (avx512, 4 threads) is connected")
	if left := s.queued(q); left != 0 {
		t.Errorf("%d jobs are left", left)
	}
	s.server.Stop()
	_, err = r.Run(t.Context(), numbered(anything, 2, 5))
	wantError(t, err, "cannot reach "+s.access.URL)
}

func TestACoordinatorLeavesNoJobs(t *testing.T) {
	for _, how := range []string{"interrupted", "killed"} {
		t.Run(how, func(t *testing.T) {
			s := newSite(t, beat)
			measuring, begun, _ := s.gated()
			w := s.work(zen, measuring)
			r := s.runner()
			ctx, interrupt := context.WithCancel(t.Context())
			defer interrupt()
			wait := begin(ctx, r, numbered(anything, 1, 20))
			<-begun
			s.until("a full queue", func() bool { return s.queued(w.Queue) == 20 })
			if how == "killed" {
				r.Close()
			} else {
				interrupt()
			}
			if _, err := wait(); err == nil || errors.Is(err, context.Canceled) != (how == "interrupted") {
				t.Errorf("got %v", err)
			}
			s.until("an empty queue", func() bool { return s.queued(w.Queue) == 0 })
			w.stop()
			if count := w.count(); count != 0 || len(begun) != 0 { // and it ends though its gate is shut
				t.Errorf("the worker measured %d jobs, and began %d more", count, len(begun))
			}
		})
	}
}

func TestAServerRestart(t *testing.T) {
	for _, store := range []string{"kept", "lost"} {
		t.Run(store, func(t *testing.T) {
			s := newSite(t, beat)
			measuring, begun, open := s.gated()
			s.work(zen, measuring)
			r := s.runner()
			finish := s.expect(r, append(numbered(anything, 1, 5), numbered(large(), 6, 5)...))
			<-begun
			s.until("a full queue", func() bool { return s.queued(r.Queue) == 10 })
			s.server.Stop()
			open()
			if store == "lost" {
				s.server.Store = t.TempDir()
			}
			s.until("a note of the wait", func() bool { return s.noted("cannot reach") })
			s.server.Start()
			finish()
			s.until("an empty queue", func() bool { return s.queued(r.Queue) == 0 })
		})
	}
}

func TestAStoppedWorkerFinishesItsJob(t *testing.T) {
	s := newSite(t, steadyBeat)
	measuring, begun, open := s.gated()
	w := s.work(zen, measuring)
	finish := s.expect(s.runner(), numbered(anything, 1, 5))
	<-begun
	w.stop()
	open()
	if count := w.count(); count != 1 {
		t.Errorf("it measured %d jobs", count)
	}
	s.work(zen, s.echo)
	finish()
	s.wantEachMeasuredOnce(5)
}

func TestASignalThatKillsTheChildBlamesNoPlan(t *testing.T) {
	s := newSite(t, beat)
	signalled := make(chan testWorker, 1)
	w := s.work(zen, func(context.Context, measure.Job, time.Duration) (costpolicy.Measurement, error) {
		(<-signalled).stop()
		return costpolicy.Measurement{Failure: "its process crashed: signal: terminated"}, nil
	})
	signalled <- w
	finish := s.expect(s.runner(), numbered(anything, 1, 1))
	w.count()
	s.work(zen, s.echo)
	finish()
}

func TestErrorsEndABatch(t *testing.T) {
	s := newSite(t, beat, "max_payload: 256KB")
	s.work(zen, s.echo)
	r := s.runner()
	for want, job := range map[string]measure.Job{
		`refused a job: strconv.ParseFloat: parsing "x"`: {Program: anything, Plan: "x"},
		"makes no sense":           {Program: anything, Plan: "-1"},
		"maximum payload exceeded": {Program: anything, Plan: strings.Repeat("1", 256<<10)},
		"has no program":           {},
	} {
		_, err := r.Run(t.Context(), []measure.Job{job})
		wantError(t, err, want)
		s.expect(r, numbered(anything, 1, 2))()
	}
	if ms, err := r.Run(t.Context(), nil); len(ms) != 0 || err != nil {
		t.Errorf("no jobs give %v, %v", ms, err)
	}
}
