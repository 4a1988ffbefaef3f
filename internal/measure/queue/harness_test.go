package queue

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/lawloom/lawloom/costpolicy"
	"github.com/lawloom/lawloom/internal/driver"
	"github.com/lawloom/lawloom/internal/measure"
	"github.com/lawloom/lawloom/internal/measure/child"
	"github.com/lawloom/lawloom/internal/testkit/natsserver"
	"github.com/lawloom/lawloom/ir"
)

const (
	beat = 100 * time.Millisecond
	// steadyBeat is for the tests in which a worker must not pass for dead, on however busy a machine.
	steadyBeat = 400 * time.Millisecond
	forever    = time.Minute
)

var (
	zen      = ir.Target{CPU: "Test Zen", Model: "AMD-1-1", ISA: ir.AVX512, Threads: 4, L1: 1 << 15, L2: 1 << 20, L3: 1 << 25, BF16: true}
	xeon     = ir.Target{CPU: "Test Xeon", Model: "Intel-1-2", ISA: ir.AVX2, Threads: 2, L1: 1 << 15, L2: 1 << 21, L3: 1 << 26}
	anything = &driver.Request{Name: "any.mlir", Text: []byte("any text")}
)

// TestMain lets this binary be a worker's child, or a worker that never finishes a job.
func TestMain(m *testing.M) {
	switch os.Args[min(1, len(os.Args)-1)] {
	case "measure":
		_ = child.Serve(context.Background(), os.Stdin, os.Stdout)
	case "stuck":
		go func() { _, _ = io.Copy(io.Discard, os.Stdin); os.Exit(1) }()
		q := must(Connect(context.Background(), Server{URL: os.Args[2], beat: beat}, io.Discard))
		_, _ = q.Work(context.Background(), Worker{"stuck", zen, func(_ context.Context, j measure.Job, _ time.Duration) (costpolicy.Measurement, error) {
			fmt.Println(j.Plan)
			select {}
		}})
	default:
		m.Run()
	}
}

func must[T any](x T, err error) T {
	check(err)
	return x
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

// A site is a server on loopback, and all that its clients have noted.
type site struct {
	*testing.T
	server *natsserver.Server
	access Server

	mu    sync.Mutex
	notes strings.Builder
	calls map[string]int // of [site.echo], by plan
}

func newSite(t *testing.T, beat time.Duration, config ...string) *site {
	t.Parallel()
	server := natsserver.New(t, strings.Join(config, "\n"))
	return &site{T: t, server: server, access: Server{URL: "nats://" + server.Address(), beat: beat}, calls: map[string]int{}}
}

func (s *site) Write(note []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.notes.Write(note)
}

func (s *site) noted(text string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return strings.Contains(s.notes.String(), text)
}

func (s *site) until(what string, done func() bool) {
	s.Helper()
	for start := time.Now(); !done(); time.Sleep(5 * time.Millisecond) {
		if time.Since(start) > forever {
			s.Fatal("never happened:", what)
		}
	}
}

func (s *site) connect() *Queue {
	q := must(Connect(s.Context(), s.access, s))
	s.Cleanup(q.Close)
	return q
}

// queued returns how many jobs the server holds.
func (s *site) queued(q *Queue) int {
	return int(must(q.stream(s.Context())).CachedInfo().State.Msgs)
}

type measureFunc = func(context.Context, measure.Job, time.Duration) (costpolicy.Measurement, error)

type testWorker struct {
	*Queue
	stop  func()
	count func() int // which waits for its end
}

// work starts a worker, and returns when it takes jobs.
func (s *site) work(m ir.Target, measuring measureFunc) testWorker {
	q, ended := s.connect(), make(chan int, 1)
	ctx, stop := context.WithCancel(s.Context())
	name := fmt.Sprintf("%p", q)
	go func() {
		count, _ := q.Work(ctx, Worker{name, m, measuring})
		ended <- count
	}()
	w := testWorker{q, stop, sync.OnceValue(func() int { return <-ended })}
	s.Cleanup(func() { w.count() })
	s.until("a worker's start", func() bool { return s.noted(name + " measures as") })
	return w
}

// runners returns when there are so many kinds.
func (s *site) runners(kinds int, d Demand) (all []measure.Runner) {
	q := s.connect()
	s.until("the workers' answers", func() bool {
		all, _ = q.Runners(s.Context(), d)
		return len(all) == kinds
	})
	return all
}

func (s *site) runner() *runner {
	return s.runners(1, Demand{Wait: forever, Timeout: forever})[0].(*runner)
}

// echo measures a plan that is a number as taking that many seconds.
func (s *site) echo(_ context.Context, j measure.Job, _ time.Duration) (costpolicy.Measurement, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.calls[j.Plan]++
	seconds, err := strconv.ParseFloat(j.Plan, 64)
	return costpolicy.Measurement{Seconds: seconds, BaselineSeconds: 1}, err
}

// gated is echo, after it has told of the job's start and been let go on.
func (s *site) gated() (measuring measureFunc, begun <-chan string, open func()) {
	starts, gate := make(chan string, 1000), make(chan struct{})
	return func(ctx context.Context, j measure.Job, timeout time.Duration) (costpolicy.Measurement, error) {
		starts <- j.Plan
		select {
		case <-gate:
			return s.echo(ctx, j, timeout)
		case <-ctx.Done():
		case <-s.Context().Done():
		}
		return costpolicy.Measurement{}, errors.New("abandoned")
	}, starts, func() { close(gate) }
}

func numbered(program *driver.Request, first, count int) []measure.Job {
	jobs := make([]measure.Job, count)
	for i := range jobs {
		jobs[i] = measure.Job{Program: program, Plan: strconv.Itoa(first + i)}
	}
	return jobs
}

// begin starts a batch, and returns what waits for it.
func begin(ctx context.Context, r measure.Runner, jobs []measure.Job) func() ([]costpolicy.Measurement, error) {
	var ms []costpolicy.Measurement
	ended := make(chan error, 1)
	go func() {
		var err error
		ms, err = r.Run(ctx, jobs)
		ended <- err
	}()
	return func() ([]costpolicy.Measurement, error) {
		err := <-ended
		return ms, err
	}
}

// expect starts numbered jobs, and returns what checks that each got its own result.
func (s *site) expect(r measure.Runner, jobs []measure.Job) func() {
	wait := begin(s.Context(), r, jobs)
	return func() {
		s.Helper()
		ms, err := wait()
		if err != nil || len(ms) != len(jobs) {
			s.Fatalf("%d jobs give %d results, and %v", len(jobs), len(ms), err)
		}
		for i, m := range ms {
			if fmt.Sprint(m.Seconds) != jobs[i].Plan {
				s.Errorf("job %s has the result %+v", jobs[i].Plan, m)
			}
		}
	}
}

func (s *site) wantEachMeasuredOnce(count int) {
	s.Helper()
	s.mu.Lock()
	defer s.mu.Unlock()
	for plan, calls := range s.calls {
		if calls != 1 {
			s.Errorf("job %s was measured %d times", plan, calls)
		}
	}
	if len(s.calls) != count {
		s.Errorf("%d jobs were measured, want %d", len(s.calls), count)
	}
}

func wantError(t testing.TB, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got the error %v, want %q", err, want)
	}
}
