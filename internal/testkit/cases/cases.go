// Package cases holds test programs with their inputs and wanted results.
//
// Each folder has a table, cases.tsv. For each row NAME there is NAME.mlir,
// with a function main; NAME.in.npz; NAME.want.npz; and perhaps NAME.laws.
package cases

import (
	"embed"
	"strconv"
	"strings"
	"testing"

	"github.com/lawloom/lawloom/internal/measure/arrayfile"
	"github.com/lawloom/lawloom/ir"
)

//go:embed chains pitfalls defaults
var files embed.FS

// A Case is a program and what it must compute.
type Case struct {
	Name       string
	Text       string
	Laws       string // a law file that the program needs besides the prelude, or ""
	Args, Want []*ir.Array
	Tolerance  float64 // for [arrays.Compare]
	Online     bool    // of a chain: whether one pass can compute all its reductions
}

// Chains returns dependent reductions, with results computed in float64.
func Chains(t testing.TB) []Case { return load(t, "chains/") }

// Pitfalls returns programs that tempt a compiler into wrong answers, with upstream MLIR's results.
func Pitfalls(t testing.TB) []Case { return load(t, "pitfalls/") }

// Defaults returns programs on which a rewrite or the reader could go wrong under default flags.
// Some are large, so they are not among [All].
func Defaults(t testing.TB) []Case { return load(t, "defaults/") }

// All returns the chains and then the pitfalls.
func All(t testing.TB) []Case { return append(Chains(t), Pitfalls(t)...) }

func load(t testing.TB, folder string) []Case {
	must := func(err error) {
		if err != nil {
			t.Fatal(err)
		}
	}
	read := func(name string) []byte {
		data, err := files.ReadFile(folder + name)
		must(err)
		return data
	}
	numbered := func(name, prefix string) []*ir.Array {
		set, err := arrayfile.Decode(name, read(name))
		must(err)
		return set.List(prefix)
	}

	var all []Case
	_, rows, _ := strings.Cut(string(read("cases.tsv")), "\n")
	for row := range strings.Lines(rows) {
		fields := strings.Split(row, "\t")
		name := fields[0]
		tolerance, err := strconv.ParseFloat(fields[1], 64)
		must(err)
		laws, _ := files.ReadFile(folder + name + ".laws")
		all = append(all, Case{
			Name: name, Text: string(read(name + ".mlir")), Laws: string(laws),
			Args: numbered(name+".in.npz", "arg"), Want: numbered(name+".want.npz", "result"),
			Tolerance: tolerance, Online: fields[2] == "yes",
		})
	}
	return all
}
