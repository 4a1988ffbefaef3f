package train

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"sync"

	"github.com/lawloom/lawloom/corpus/randomdata"
	"github.com/lawloom/lawloom/costpolicy"
	"github.com/lawloom/lawloom/internal/atomicfile"
	"github.com/lawloom/lawloom/internal/diag"
	"github.com/lawloom/lawloom/ir"
	"github.com/lawloom/lawloom/ir/mlir"
	"github.com/lawloom/lawloom/ir/normal"
	"github.com/lawloom/lawloom/properties"
	"github.com/lawloom/lawloom/realize"
)

// logHeader is the first line of a file of measurements, with the version of the format. Each further line is a record, as JSON.
const logHeader = "lawloom measurements 1\n"

// A record is the trials of one program on one machine. It holds plans as text, and nothing of any model.
type record struct {
	Seed     uint64  `json:"seed"`
	Program  string  `json:"program"`
	Machine  machine `json:"machine"`
	Baseline string  `json:"baseline"`
	Trials   []trial `json:"trials"`
}

// A machine is an [ir.Target], with the keys that the file gives it.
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

type trial struct {
	Plan string `json:"plan"`
	costpolicy.Measurement
}

// A logFile is the records of a run. Each is appended as it is finished.
type logFile struct {
	*os.File
	mu      sync.Mutex
	records []record
}

// openLog reads the file, or starts it. A last line that was cut short is dropped.
func openLog(path string) (*logFile, error) {
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		data = []byte(logHeader)
		err = atomicfile.Write(path, data)
	}
	if err != nil {
		return nil, err
	}
	at := func(offset int) diag.Span { return (&diag.File{Name: path, Text: string(data)}).Span(offset, offset) }
	if !bytes.HasPrefix(data, []byte(logHeader)) {
		return nil, diag.Errorf(at(0), "not measurements that this version reads: they must begin with %q", logHeader[:len(logHeader)-1])
	}
	log, end := &logFile{}, len(logHeader)
	for line := range bytes.Lines(data[end : bytes.LastIndexByte(data, '\n')+1]) {
		var r record
		if err := json.Unmarshal(line, &r); err != nil {
			return nil, diag.Errorf(at(end), "%w", err)
		} else if !r.isSound() {
			return nil, diag.Errorf(at(end), "the machine or a time is impossible")
		}
		log.records, end = append(log.records, r), end+len(line)
	}
	if end < len(data) {
		if err := os.Truncate(path, int64(end)); err != nil {
			return nil, err
		}
	}
	log.File, err = os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
	return log, err
}

func (r *record) isSound() bool {
	for _, t := range r.Trials {
		if t.Failure == "" && min(t.Seconds, t.BaselineSeconds) <= 0 {
			return false
		}
	}
	m := r.Machine
	return (m.ISA == ir.AVX2 || m.ISA == ir.AVX512) && min(m.Threads, m.L1, m.L2, m.L3) > 0
}

func (l *logFile) add(r record) error {
	line, err := json.Marshal(r)
	if err != nil {
		return err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.records = append(l.records, r)
	_, err = l.Write(append(line, '\n'))
	return err
}

// spaceOf returns the plans of a program, under the prelude and the default budgets.
func spaceOf(seed uint64, program string, target ir.Target) (*realize.Space, error) {
	file, err := mlir.Parse(fmt.Sprintf("<program %d>", seed), []byte(program))
	if err != nil {
		return nil, err
	}
	g, err := file.Graph("", nil)
	if err != nil {
		return nil, err
	}
	unread := make([]*ir.Array, len(g.Args)) // only the weights need values
	for i := range unread {
		unread[i] = &ir.Array{}
	}
	randomdata.Fill(g, unread, false, 0)
	return realize.NewSpace(normal.Form(g), properties.Prelude(), target, realize.Budget{})
}

// sorted returns the records in an order that does not depend on which machine was quicker.
func (l *logFile) sorted() []record {
	return slices.SortedStableFunc(slices.Values(l.records), func(a, b record) int {
		return cmp.Or(cmp.Compare(a.Seed, b.Seed), cmp.Compare(fmt.Sprint(a.Machine), fmt.Sprint(b.Machine)))
	})
}
