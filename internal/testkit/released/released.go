// Package released holds what releases have promised, for tests to hold later ones to it.
//
// Its testdata folder has two listings, of the Go API and of the commands, and
// files of each format as a release read or wrote them. Nothing there may be
// changed or removed: a new construct, step or key gets a new file.
package released

import (
	"encoding/json"
	"os"
	"slices"
	"strings"
	"testing"
)

// Missing returns the promised lines that are not among the current ones.
func Missing(promised, current []string) []string {
	return slices.DeleteFunc(slices.Clone(promised), func(line string) bool { return slices.Contains(current, line) })
}

// Keep fails a test for each line of a listing that is not among the current ones.
// An update adds the current lines that the listing lacks, and never removes one.
func Keep(t *testing.T, listing string, current []string, update bool) {
	t.Helper()
	text, err := os.ReadFile(listing)
	if err != nil {
		t.Fatal(err)
	}
	promised := strings.FieldsFunc(string(text), func(r rune) bool { return r == '\n' || r == '\r' })
	for _, line := range Missing(promised, current) {
		t.Errorf("promised, but gone or changed: %s", line)
	}
	added := Missing(current, promised)
	if !update {
		for _, line := range added {
			t.Logf("not listed until -update: %s", line)
		}
		return
	}
	all := slices.Compact(slices.Sorted(slices.Values(append(promised, added...))))
	if err := os.WriteFile(listing, []byte(strings.Join(all, "\n")+"\n"), 0o666); err != nil {
		t.Fatal(err)
	}
}

// Keys returns the path and kind of every value in some JSON, such as ".ops[].line number", sorted.
func Keys(text string) ([]string, error) {
	var root any
	if err := json.Unmarshal([]byte(text), &root); err != nil {
		return nil, err
	}
	return slices.Compact(slices.Sorted(slices.Values(keysAt("", root)))), nil
}

func keysAt(path string, value any) (keys []string) {
	kind := "null"
	switch value := value.(type) {
	case map[string]any:
		kind = "object"
		for key, field := range value {
			keys = append(keys, keysAt(path+"."+key, field)...)
		}
	case []any:
		kind = "list"
		for _, element := range value {
			keys = append(keys, keysAt(path+"[]", element)...)
		}
	case string:
		kind = "string"
	case float64:
		kind = "number"
	case bool:
		kind = "boolean"
	}
	return append(keys, path+" "+kind)
}
