package released

import (
	"slices"
	"testing"
)

func TestKeysMayOnlyBeAdded(t *testing.T) {
	promised, err := Keys(`{"ops": [{"line": 1}, {"skipped": "why"}], "notes": []}`)
	if err != nil {
		t.Fatal(err)
	}
	for text, want := range map[string][]string{
		`{"ops": [{"line": 7, "skipped": "", "new": true}], "notes": ["a"]}`: nil,
		`{"ops": [{"line": 7}], "notes": []}`:                                {".ops[].skipped string"},
		`{"ops": [{"line": "7", "skipped": ""}], "notes": null}`:             {".notes list", ".ops[].line number"},
	} {
		current, err := Keys(text)
		if got := Missing(promised, current); err != nil || !slices.Equal(got, want) {
			t.Errorf("%s lacks %q, %v; want %q", text, got, err, want)
		}
	}
}
