package programs

import (
	"bytes"
	"maps"
	"path"
	"slices"
	"testing"
)

func TestHeldOutProgramsAreNeverTrainedOn(t *testing.T) {
	trained, seen := map[string]bool{}, map[string]bool{}
	for seed := range uint64(150) {
		p := Training(seed)
		trained[string(p.Data)], seen[p.Family], seen[path.Dir(p.Family)] = true, true, true
	}
	for seed := range uint64(60) {
		p, again := HeldOut(seed), HeldOut(seed)
		if trained[string(p.Data)] || p.IsModel() && seen[path.Dir(p.Family)] || !bytes.Equal(p.Data, again.Data) || !maps.Equal(p.Sizes, again.Sizes) {
			t.Errorf("seed %d: %s %v", seed, p.Family, p.Sizes)
		}
	}
	for _, name := range []string{"linear", "contraction", "weighted_conv", "channels_last_conv", "elementwise", "reduction", "triangle", "sweeps", "regnet"} {
		if !seen[name] {
			t.Errorf("no program is a %s", name)
		}
	}
	if slices.ContainsFunc(benchmarked, func(name string) bool { return seen[name] }) {
		t.Errorf("a benchmark is among %v", seen)
	}
}

func TestEveryModelIsRead(t *testing.T) {
	for _, p := range models() {
		p.Sizes = map[string]int{"batch": 3, "length": 7, "past": 20, "side": 3 * sideUnit}
		if g, err := p.Graph(); err != nil || g.Symbols() > 0 || len(g.Skipped) > 0 {
			t.Errorf("%s: %v", p.Family, err)
		}
	}
}
