package queue

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/lawloom/lawloom/costpolicy"
	"github.com/lawloom/lawloom/internal/atomicfile"
	"github.com/lawloom/lawloom/internal/diag"
	"github.com/lawloom/lawloom/internal/measure"
	"github.com/lawloom/lawloom/ir"
)

const (
	// maxWorkers is how many of one kind can wait for a job.
	maxWorkers = 1 << 14
	// maxMessageBytes keeps a report with a long error within any server's payload.
	maxMessageBytes = 16 << 10
)

// A Worker is a machine and its way of measuring.
type Worker struct {
	Name    string // for messages
	Machine ir.Target
	// Measure is [child.Process.Measure]. It is called for one job at a time.
	Measure func(ctx context.Context, job measure.Job, timeout time.Duration) (costpolicy.Measurement, error)
}

// An activeWorker is a worker in [Queue.Work].
type activeWorker struct {
	*Queue
	Worker
	kind     string
	programs cache
	measured int
}

// Work measures jobs until the context ends, and then finishes the one in hand. It returns how many it measured.
func (q *Queue) Work(ctx context.Context, worker Worker) (int, error) {
	folder, remove, err := atomicfile.TempFolder("lawloom-worker-")
	if err != nil {
		return 0, err
	}
	defer remove()
	w := &activeWorker{Queue: q, Worker: worker, kind: machine(worker.Machine).kind(), programs: cache{queue: q, folder: folder}}
	jobs, err := w.consumer(context.WithoutCancel(ctx))
	if err != nil {
		return 0, fmt.Errorf("cannot take jobs from %s: %w", q.hosts, err)
	}
	leave, err := w.announce()
	if err != nil {
		return 0, err
	}
	defer leave()
	q.log.Printf("%s measures as %s for %s", w.Name, machine(w.Machine), q.hosts)
	for ctx.Err() == nil && q.closed() == nil {
		limited, cancel := context.WithTimeout(ctx, q.beat)
		msg, err := jobs.Next(jetstream.FetchContext(limited))
		cancel()
		if err == nil {
			w.handle(ctx, msg)
		} else if _, err := jobs.Info(ctx); err != nil { // to server 2.9, a queue that it has forgotten is one with no jobs
			jobs = w.rejoin(ctx)
		}
	}
	return w.measured, q.closed()
}

// consumer returns the queue that all workers of this kind share.
func (w *activeWorker) consumer(ctx context.Context) (jetstream.Consumer, error) {
	stream, err := w.stream(ctx)
	if err != nil {
		return nil, err
	}
	return stream.CreateOrUpdateConsumer(ctx, jetstream.ConsumerConfig{
		Durable: w.kind, FilterSubject: jobsSubject + "." + w.kind + ".*.*", InactiveThreshold: lifetime,
		AckWait: deadBeats * w.beat, MaxAckPending: -1, MaxWaiting: maxWorkers,
	})
}

// rejoin waits for a server that may have forgotten everything. It returns nil if the work is over.
func (w *activeWorker) rejoin(ctx context.Context) jetstream.Consumer {
	for said := ""; ; {
		if pause(ctx, w.beat/4); ctx.Err() != nil || w.closed() != nil {
			return nil
		}
		jobs, err := w.consumer(ctx)
		if err == nil {
			return jobs
		} else if w.conn.IsConnected() && ctx.Err() == nil && err.Error() != said {
			said = err.Error()
			w.log.Printf("cannot take jobs from %s: %s", w.hosts, said)
		}
	}
}

// announce sends a heartbeat on every beat and roll call, until it is told to send the last.
func (w *activeWorker) announce() (leave func(), err error) {
	h := heartbeat{Version: version, ID: rand.Text(), Machine: machine(w.Machine)}
	var mu sync.Mutex
	send := func() {
		mu.Lock()
		defer mu.Unlock()
		_ = w.conn.Publish(workersSubject, encode(h)) // another follows
	}
	calls, err := w.conn.Subscribe(rollCallSubject, func(*nats.Msg) { send() })
	if err != nil {
		return nil, err
	}
	send()
	stop := w.onBeats(send)
	return func() {
		stop()
		_ = calls.Unsubscribe()
		mu.Lock()
		h.Leaving = true
		mu.Unlock()
		send()
	}, nil
}

// onBeats calls a function on every beat until it is stopped.
func (w *activeWorker) onBeats(f func()) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	go func() {
		for pause(ctx, w.beat); ctx.Err() == nil; pause(ctx, w.beat) {
			f()
		}
	}()
	return cancel
}

// handle deals with one delivery. Whatever it removes from the queue with no result, a live coordinator sends again.
func (w *activeWorker) handle(ctx context.Context, msg jetstream.Msg) {
	id := strings.TrimPrefix(msg.Subject(), jobsSubject+"."+w.kind+".")
	defer w.onBeats(func() { _ = msg.InProgress() })()
	defer func() { _ = msg.Ack() }() // if this is lost, the next worker finds that the job is not wanted

	j, err := decode[job](msg.Data())
	if err == nil && (j.TimeoutSeconds <= 0 || j.TimeoutSeconds > 1e9) {
		err = fmt.Errorf("its time limit is %v seconds", j.TimeoutSeconds)
	}
	if err != nil {
		w.deliver(id, report{Event: refused, Error: err.Error()})
		return
	}
	if wanted, _ := w.tell(id, report{Event: started}); !wanted {
		return
	}

	needed, abandon := context.WithCancel(context.WithoutCancel(ctx))
	defer abandon()
	stop := w.onBeats(func() {
		if wanted, err := w.tell(id, report{Event: working}); !wanted && err == nil {
			abandon()
		}
	})
	r := w.measure(needed, j)
	stop()
	// The signal that stops a worker may have killed its child too, which says nothing about the job.
	if needed.Err() == nil && (ctx.Err() == nil || r.Event == measured && r.Measurement.Failure == "") {
		w.deliver(id, r)
	}
}

func (w *activeWorker) measure(ctx context.Context, j job) report {
	e, err := w.programs.open(ctx, j.Program)
	if errors.Is(err, errNoFile) {
		return report{Event: noFile, Error: err.Error()}
	} else if err != nil {
		return report{Event: refused, Error: err.Error()}
	}
	timeout := time.Duration(j.TimeoutSeconds * float64(time.Second))
	m, err := w.Measure(ctx, measure.Job{Program: e.request, Baseline: j.Baseline, Plan: j.Plan, Rounds: j.Rounds}, timeout)
	if rendered, ok := errors.AsType[diag.Rendered](err); ok {
		return report{Event: badProgram, Error: e.relative(string(rendered))}
	} else if err != nil {
		return report{Event: refused, Error: err.Error()}
	}
	m.Failure = clip(e.relative(m.Failure))
	return report{Event: measured, Measurement: &m}
}

func clip(message string) string {
	if len(message) <= maxMessageBytes {
		return message
	}
	return message[:maxMessageBytes] + "...\n"
}

// deliver sends the last report on a job, and tries for as long as a server takes to restart.
func (w *activeWorker) deliver(id string, r report) {
	if r.Error = clip(r.Error); r.Event == measured {
		w.measured++
	} else if r.Event != badProgram {
		w.log.Printf("refused job %s: %s", printable(id), printable(r.Error))
	}
	for start := time.Now(); ; time.Sleep(w.beat / 4) {
		if _, err := w.tell(id, r); err == nil {
			return
		} else if time.Since(start) > deadBeats*w.beat {
			w.log.Printf("cannot report on job %s: %v", printable(id), err)
			return
		}
	}
}

// tell reports to a job's coordinator, and returns whether that still wants a result. One that has gone does not.
func (w *activeWorker) tell(id string, r report) (wanted bool, err error) {
	r.Version, r.Worker, r.Model = version, w.Name, w.Machine.Model
	msg, err := w.conn.Request(reportsSubject+"."+id, encode(r), 2*w.beat) // which leaves deliver time to try again
	if errors.Is(err, nats.ErrNoResponders) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	a, _ := decode[answer](msg.Data) // to which nothing more can be said, if it is of another version
	return a.Wanted, nil
}
