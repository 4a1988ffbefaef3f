package queue

import (
	"bytes"
	"encoding/json"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/nats-io/nats.go"

	"github.com/lawloom/lawloom/costpolicy"
	"github.com/lawloom/lawloom/internal/driver"
)

// frozen checks that a message of testdata is read and written as it was when its version was new. Never edit those files.
func frozen[T any](t *testing.T, name string, want T) {
	text := must(os.ReadFile("testdata/" + name + ".v1.json"))
	if diff := cmp.Diff(want, must(decode[T](text))); diff != "" {
		t.Errorf("%s is read differently:\n%s", name, diff)
	}
	if diff := cmp.Diff(keysOf(text), keysOf(encode(want))); diff != "" {
		t.Errorf("%s is written differently:\n%s", name, diff)
	}
}

func keysOf(text []byte) (object map[string]any) {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	check(decoder.Decode(&object))
	return object
}

func TestNoPathIsSentOrTaken(t *testing.T) {
	paths := driver.Request{Laws: []string{"a"}, Weights: []string{"b"}, Inputs: []string{"c"}, Plan: "d", Policy: "e"}
	if text := encode(program{Request: paths}); string(text) != `{"source":{}}` {
		t.Errorf("it is written as %s", text)
	}
	j := must(decode[job]([]byte(`{"version": 1, "program": {"Plan": "d", "Policy": "e", "-": "f", "Request": {"Plan": "d"}}}`)))
	if diff := cmp.Diff(driver.Request{}, j.Program.Request); diff != "" {
		t.Error(diff)
	}
}

func TestFrozenMessages(t *testing.T) {
	frozen(t, "job", job{1, program{
		Source: file{Name: "m.mlir", Data: []byte("abc")},
		Request: driver.Request{
			Part: new(0), Entry: "f", LawText: "# more", NoPrelude: true,
			Drift: "exact", Memory: "8MiB", Threads: 2, ISA: "avx2", RandomWeights: true, Seed: 1<<64 - 1,
		},
		LawFiles: []file{{Data: []byte("#")}}, LawRoots: []int{0},
		WeightFiles: []file{{Name: "w.npz", Pieces: []string{digest([]byte("abc"))}}}, InputFiles: []file{{Name: "arg0.npy", Data: []byte{0}}},
	}, "lawloom plan 1\n", "lawloom plan 1\nvectorize %c d1\n", 3, 60})
	frozen(t, "report", report{1, "host/7", "AMD-1-1", measured, &costpolicy.Measurement{
		Seconds: 0.5, BaselineSeconds: 2, CodeBytes: 640, Shares: map[string]float64{"%c": 1}, Failure: "f",
	}, "e"})
	frozen(t, "answer", answer{1, true})
	frozen(t, "heartbeat", heartbeat{1, "A7", machine(zen), true})
	if kind, want := machine(zen).kind(), "AMD-1-1-cd3c70f61748"; kind != want {
		t.Errorf("the kind is %s, and older workers take the jobs of %s", kind, want)
	}
}

func TestMalformedJobs(t *testing.T) {
	s := newSite(t, steadyBeat)
	s.work(zen, s.echo)
	q := s.connect()
	reports := must(q.conn.SubscribeSync(reportsSubject + ".other.*"))
	for text, want := range map[string]string{
		``:                                  "malformed",
		`[1`:                                "malformed",
		`{"version": 1, "rounds": "three"}`: "malformed",
		`{"version": 1}`:                    "its time limit is 0 seconds",
		`null`:                              "has version 0",
		`{"version": 2, "plan": []}`:        "the message has version 2, and this lawloom reads version 1",
	} {
		must(q.js.Publish(t.Context(), jobsSubject+"."+machine(zen).kind()+".other.1", []byte(text)))
		msg := must(reports.NextMsg(forever))
		check(msg.Respond(encode(answer{Version: version})))
		if r := must(decode[report](msg.Data)); r.Event != refused || !strings.Contains(r.Error, want) {
			t.Errorf("%s gives %+v, want %q", text, r, want)
		}
	}
	s.expect(s.runner(), numbered(anything, 1, 1))()
	s.until("an empty queue", func() bool { return s.queued(q) == 0 })
}

func TestAnUnconfirmedResultIsSentAgain(t *testing.T) {
	s := newSite(t, steadyBeat)
	s.work(zen, s.echo)
	q := s.connect()
	reports := must(q.conn.SubscribeSync(reportsSubject + ".other.*"))
	must(q.js.Publish(t.Context(), jobsSubject+"."+machine(zen).kind()+".other.1", encode(job{Version: version, Plan: "1", TimeoutSeconds: 1})))
	for i, want := range []event{started, measured, measured} {
		msg := must(reports.NextMsg(forever))
		if got := must(decode[report](msg.Data)).Event; got != want || s.queued(q) != 1 {
			t.Fatalf("report %d is %s, and the queue has %d jobs", i, got, s.queued(q))
		} else if i != 1 {
			check(msg.Respond(encode(answer{version, want == started})))
		}
	}
	s.until("an empty queue", func() bool { return s.queued(q) == 0 })
	s.wantEachMeasuredOnce(1)
}

func TestBadHeartbeats(t *testing.T) {
	s := newSite(t, steadyBeat)
	for text, want := range map[string]string{
		`{"version": 2}`: "one is ignored because the message has version 2",
		`{"version": 1, "machine": {"cpu_model": "M", "isa": "avx2"}}`: "not fully described",
	} {
		q := s.connect()
		must(q.conn.Subscribe(rollCallSubject, func(*nats.Msg) { _ = q.conn.Publish(workersSubject, []byte(text)) }))
		_, err := q.Runners(t.Context(), Demand{Wait: steadyBeat})
		wantError(t, err, want)
		q.Close()
	}
}

func TestBadReports(t *testing.T) {
	for text, want := range map[string]string{
		`{"version": 2}`: "has version 2",
		`{"version": 1, "cpu_model": "N", "event": "started"}`:                            `has the CPU "N", and took a job for M`,
		`{"version": 1, "cpu_model": "M", "event": "measured"}`:                           "makes no sense",
		`{"version": 1, "cpu_model": "M", "event": "bad_program", "error": "\u001b[2J!"}`: "\ufffd[2J!",
	} {
		wantError(t, new(batch).record(new(task), []byte(text), "M"), want)
	}
}
