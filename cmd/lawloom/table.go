package main

import (
	"encoding/json"
	"fmt"
	"text/tabwriter"
	"time"

	"github.com/dustin/go-humanize"
)

// A table prints labelled rows, with the cells between their tabs aligned, on Flush.
type table struct{ *tabwriter.Writer }

func (c *console) table() *table { return &table{tabwriter.NewWriter(c.out, 0, 0, 2, ' ', 0)} }

func (t *table) row(label, format string, args ...any) {
	fmt.Fprintf(t, "%s\t%s\n", label, fmt.Sprintf(format, args...))
}

func (c *console) printJSON(v any) error {
	encoder := json.NewEncoder(c.out)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(v)
}

func duration(d time.Duration) string { return humanize.SIWithDigits(d.Seconds(), 2, "s") }
