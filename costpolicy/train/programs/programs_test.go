package programs

import "testing"

func TestHeldOutProgramsAreNeverTrainedOn(t *testing.T) {
	trained, seen := map[string]bool{}, map[string]bool{}
	for seed := range uint64(300) {
		l := Training(seed)
		trained[l.Text], seen[l.Family] = true, true
	}
	for seed := range uint64(300) {
		if testing.Short() && seed == 20 {
			break
		}
		if l := HeldOut(seed); trained[l.Text] || l != HeldOut(seed) {
			t.Errorf("seed %d:\n%s", seed, l.Text)
		}
	}
	for _, f := range families {
		if !seen[f.name] {
			t.Errorf("no program is a %s", f.name)
		}
	}
}
