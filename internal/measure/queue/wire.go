package queue

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"unicode"

	"github.com/lawloom/lawloom/costpolicy"
	"github.com/lawloom/lawloom/internal/driver"
	"github.com/lawloom/lawloom/ir"
)

// version is that of every message. It changes when a reader that skips the keys it does not know would go wrong.
const version = 1

// A job is what the work queue holds.
type job struct {
	Version        int     `json:"version"`
	Program        program `json:"program"`
	Baseline       string  `json:"baseline"`
	Plan           string  `json:"plan"`
	Rounds         int     `json:"rounds"`
	TimeoutSeconds float64 `json:"timeout_seconds"`
}

// A program is a request with contents in place of its text and paths, which have no keys.
type program struct {
	Source file `json:"source"`
	driver.Request

	// LawFiles import one another by the names that lawName gives to their positions.
	LawFiles    []file `json:"law_files,omitempty"`
	LawRoots    []int  `json:"laws,omitempty"` // the positions of those to load
	WeightFiles []file `json:"weights,omitempty"`
	InputFiles  []file `json:"inputs,omitempty"`
	DataFiles   []file `json:"data_files,omitempty"` // named as the source names them
}

// A file is in the message, or else in the bucket, in pieces.
type file struct {
	Name   string   `json:"name,omitempty"`
	Data   []byte   `json:"data,omitempty"`
	Pieces []string `json:"pieces,omitempty"` // the SHA-256 of each, which is its key
}

func lawName(position int) string { return fmt.Sprintf("%d.laws", position) }

func digest(data []byte) string { return fmt.Sprintf("%x", sha256.Sum256(data)) }

// An event is what has become of a job.
type event string

const (
	started    event = "started"
	working    event = "working"
	measured   event = "measured"
	badProgram event = "bad_program" // with a rendered error
	noFile     event = "no_file"     // the bucket did not give one
	refused    event = "refused"     // the message or the worker is at fault
)

// A report is a worker's request to the coordinator of a job, which sends an [answer].
type report struct {
	Version     int                     `json:"version"`
	Worker      string                  `json:"worker"`
	Model       string                  `json:"cpu_model"`
	Event       event                   `json:"event"`
	Measurement *costpolicy.Measurement `json:"measurement,omitempty"`
	Error       string                  `json:"error,omitempty"`
}

type answer struct {
	Version int  `json:"version"`
	Wanted  bool `json:"wanted"` // whether the job still lacks a result
}

// A heartbeat announces a worker.
type heartbeat struct {
	Version int     `json:"version"`
	ID      string  `json:"id"`
	Machine machine `json:"machine"`
	Leaving bool    `json:"leaving,omitempty"`
}

// A machine is an [ir.Target].
type machine struct {
	CPU     string `json:"cpu"`
	Model   string `json:"cpu_model"`
	ISA     ir.ISA `json:"isa"`
	Threads int    `json:"threads"`
	L1      int    `json:"l1_bytes"`
	L2      int    `json:"l2_bytes"`
	L3      int    `json:"l3_bytes"`
	BF16    bool   `json:"bf16"`
	VNNI    bool   `json:"vnni"`
}

var notInToken = regexp.MustCompile(`[^\w-]`)

// kind names the queue of the machines like this one. Those of one model differ
// if their threads or caches do, and workers of two versions never share a queue.
func (m machine) kind() string {
	all := fmt.Appendln(nil, version, m.CPU, m.Model, m.ISA, m.Threads, m.L1, m.L2, m.L3, m.BF16, m.VNNI)
	return notInToken.ReplaceAllString(m.Model, "_") + "-" + digest(all)[:12]
}

// isValid reports whether plans can be made for the machine, and its names be shown.
func (m machine) isValid() bool {
	return m.Model != "" && len(m.Model) <= 64 && !strings.ContainsFunc(m.CPU+m.Model, unicode.IsControl) &&
		(m.ISA == ir.AVX2 || m.ISA == ir.AVX512) && min(m.Threads, m.L1, m.L2, m.L3) > 0
}

// encode is for messages whose numbers are finite.
func encode(message any) []byte {
	data, err := json.Marshal(message)
	if err != nil {
		panic(err)
	}
	return data
}

// decode looks at the version first, since the keys of another may mean anything.
func decode[T any](data []byte) (message T, err error) {
	var header struct {
		Version int `json:"version"`
	}
	if err = json.Unmarshal(data, &header); err == nil {
		if header.Version != version {
			return message, fmt.Errorf("the message has version %d, and this lawloom reads version %d", header.Version, version)
		}
		err = json.Unmarshal(data, &message)
	}
	if err != nil {
		return message, fmt.Errorf("the message is malformed: %w", err)
	}
	return message, nil
}

// printable keeps another machine's text from steering a terminal.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if r != '\n' && r != '\t' && unicode.IsControl(r) {
			return unicode.ReplacementChar
		}
		return r
	}, text)
}
