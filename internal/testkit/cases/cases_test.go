package cases_test

import (
	"strings"
	"testing"

	"github.com/lawloom/lawloom/internal/testkit/cases"
	"github.com/lawloom/lawloom/internal/testkit/upstream"
	"github.com/lawloom/lawloom/ir/arrays"
)

// TestUpstreamAgrees checks the stored results, and with them our way of running upstream.
func TestUpstreamAgrees(t *testing.T) {
	upstream.SkipIfShort(t)
	all := cases.All(t)
	var module strings.Builder
	var calls []upstream.Call
	for _, c := range all {
		generic, err := upstream.Opt(t, c.Text, "--mlir-print-local-scope")
		if err != nil {
			t.Fatal(err)
		}
		entry := strings.ReplaceAll(c.Name, "-", "_")
		body := strings.TrimSuffix(strings.TrimPrefix(strings.TrimSpace(generic), "module {"), "}")
		module.WriteString(strings.Replace(body, "@main", "@"+entry, 1))
		calls = append(calls, upstream.Call{Entry: entry, Args: c.Args})
	}
	for i, got := range upstream.RunAll(t, module.String(), calls) {
		if err := arrays.Compare(got, all[i].Want, all[i].Tolerance); err != nil {
			t.Errorf("%s: %v", all[i].Name, err)
		}
	}
}
