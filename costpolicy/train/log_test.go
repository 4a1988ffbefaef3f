package train

import (
	"bytes"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/lawloom/lawloom/costpolicy/internal/learned"
	"github.com/lawloom/lawloom/costpolicy/train/programs"
)

// measured returns the log after the simulator has measured some programs blindly.
func measured(t *testing.T, all ...programs.Program) *log {
	r := &run{Options: simulated(t.TempDir(), len(all), new(0))}
	r.Program, r.Trials, r.Progress, r.log = func(seed uint64) programs.Program { return all[seed] }, 8, func(string, int, int) {}, must(openLog(r.Dir))
	must(0, r.measure(t.Context(), r.missing(0, len(all)), nil))
	return r.log
}

func firstOf(family string) programs.Program {
	for seed := uint64(0); ; seed++ {
		if p := programs.Training(seed); strings.HasPrefix(p.Family, family) {
			return p
		}
	}
}

func TestRecordsAreReadAsWrittenAndHoldEachModelOnce(t *testing.T) {
	model := firstOf("stablelm")
	written := measured(t, model, product(0), model)
	if diff := cmp.Diff(written.records, must(openLog(written.dir)).records, cmp.AllowUnexported(record{})); diff != "" {
		t.Error(diff)
	}
	var text []byte
	for rest := bytes.NewReader(must(os.ReadFile(filepath.Join(written.dir, target.Model+logSuffix)))); rest.Len() > 0; {
		text = append(text, must(decompress(rest))...)
	}
	if models, uses := bytes.Count(text, []byte(`"model":`)), bytes.Count(text, []byte(`"checksum":`)); models != 1 || uses != 2 {
		t.Errorf("%d models for %d records", models, uses)
	}
}

// The simulator's time is the analytic one, or five times that.
func TestKernelsAreBuiltAgainAsTheyWereMeasured(t *testing.T) {
	for _, r := range measured(t, firstOf("stablelm"), firstOf("squeezenet"), firstOf("triangle")).records {
		contests := must(contestsOf(r, learned.New()))
		if len(contests) != len(r.Contests) || len(contests) == 0 {
			t.Fatalf("%s: %d contests of %d", r.Family, len(contests), len(r.Contests))
		}
		for i, c := range contests {
			if len(c.times) != len(r.Contests[i].Entries) {
				t.Errorf("%s: %d entries of %+v", r.Family, len(c.times), r.Contests[i])
			}
			for entry, first := 0, 0; entry < len(c.ends) && !c.isOfOutlines && r.Contests[i].Hull == ""; entry++ {
				ratio := 0.0
				for ; first < c.ends[entry]; first++ {
					ratio += c.terms[first] / math.Exp(c.times[entry])
				}
				if math.Abs(ratio-1) > 0.01 && math.Abs(5*ratio-1) > 0.01 {
					t.Errorf("%s: %g times as long: %+v", r.Family, ratio, r.Contests[i].Entries[entry])
				}
			}
		}
	}
}

func TestPlansOfVersion1BecomeContests(t *testing.T) {
	l := &log{}
	must(0, l.readVersion1("../../internal/testkit/released/testdata/measurements"))
	for _, r := range l.records {
		if contests := must(contestsOf(r, learned.New())); len(contests) != 1 || len(contests[0].times) != len(r.Contests[0].Entries) {
			t.Errorf("program %d has %d contests", r.Seed, len(contests))
		}
	}
	if len(l.records) != 4 {
		t.Errorf("%d records", len(l.records))
	}
}

func TestBadMeasurementsAreRefusedAtTheirLine(t *testing.T) {
	const old, name = "measurements", "x" + logSuffix
	damaged := slices.Concat(compress([]byte(logHeader)), []byte("not what gzip writes"))
	for _, c := range []struct {
		file string
		data []byte
		want string
	}{
		{name, compress([]byte("lawloom measurements 3\n")), name + ":1:1: "},
		{name, compress([]byte(logHeader + "[\n")), name + ":2:1: "},
		{name, compress([]byte(logHeader + "{}\n")), "impossible"},
		{name, compress([]byte(logHeader)), "training needs"},
		{name, damaged, "damaged after byte"},
		{name, []byte(logHeader), "damaged after byte 0"},
		{old, []byte(logHeader), "measurements:1:1: "},
		{old, []byte("lawloom measurements 1\n{}\n"), "measurements:2:1: "},
	} {
		dir := t.TempDir()
		must(0, os.WriteFile(filepath.Join(dir, c.file), c.data, 0o666))
		if _, err := Run(t.Context(), Options{Dir: dir}); err == nil || !strings.Contains(err.Error(), c.want) || !bytes.Equal(must(os.ReadFile(filepath.Join(dir, c.file))), c.data) {
			t.Errorf("%q: %v", c.data, err)
		}
	}
}
