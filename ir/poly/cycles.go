package poly

import "math/big"

// Cycles returns the groups of statements that depend on each other both ways, in an
// order that keeps every dependence, and otherwise that of their numbers. Each edge
// is an earlier statement and one that depends on it.
func Cycles(count int, edges [][2]int) (groups [][]int) {
	reaches := make([]big.Int, count)
	for i := range reaches {
		reaches[i].SetBit(&reaches[i], i, 1)
	}
	for _, e := range edges {
		reaches[e[0]].SetBit(&reaches[e[0]], e[1], 1)
	}
	for via := range reaches {
		for from := range reaches {
			if reaches[from].Bit(via) == 1 {
				reaches[from].Or(&reaches[from], &reaches[via])
			}
		}
	}
	taken := make([]bool, count)
	var take func(i int)
	take = func(i int) {
		var group []int
		for j := range count {
			switch {
			case taken[j] || reaches[j].Bit(i) == 0:
			case reaches[i].Bit(j) == 1:
				group = append(group, j)
			default:
				take(j)
			}
		}
		for _, j := range group {
			taken[j] = true
		}
		if group != nil {
			groups = append(groups, group)
		}
	}
	for i := range count {
		take(i)
	}
	return groups
}
