// Package generate makes random Linalg programs, and shrinks them.
//
// A program follows from a [Recipe]: for each step, the numbers that answer the
// generator's questions. Any numbers give a valid program whose results are all
// defined, and smaller numbers give a simpler one. So shrinking needs to know
// nothing about programs: it drops steps and lowers numbers.
package generate

import (
	"math/rand/v2"
	"slices"
)

// A Recipe is the choices of each step. Missing choices are 0.
type Recipe [][]int

// NewRecipe returns the recipe of a seed.
func NewRecipe(seed uint64) Recipe {
	const maxSteps, choices = 8, 256
	rng := rand.New(rand.NewPCG(seed, 0))
	recipe := make(Recipe, 1+rng.IntN(maxSteps))
	for i := range recipe {
		for range choices {
			recipe[i] = append(recipe[i], rng.Int())
		}
	}
	_, _, made := recipe.build("main")
	return made
}

// Shrink returns a simpler recipe that still fails.
func (r Recipe) Shrink(fails func(Recipe) bool) Recipe {
	for progress := true; progress; {
		progress = false
		try := func(next Recipe) bool {
			ok := fails(next)
			if ok {
				r, progress = next, true
			}
			return ok
		}
		for step := len(r) - 1; step >= 0 && len(r) > 1; step-- {
			try(slices.Delete(slices.Clone(r), step, step+1))
		}
		for step := range r {
			for i := range r[step] {
				if choice := r[step][i]; choice > 0 && !try(r.with(step, i, 0)) && choice > 1 {
					try(r.with(step, i, choice/2))
				}
			}
		}
	}
	return r
}

func (r Recipe) with(step, i, choice int) Recipe {
	next := slices.Clone(r)
	next[step] = slices.Clone(r[step])
	next[step][i] = choice
	return next
}

// A chooser answers questions from one step of a recipe.
type chooser struct{ ahead, made []int }

// below returns a number in [0, n).
func (c *chooser) below(n int) int {
	choice := 0
	if len(c.ahead) > 0 {
		choice, c.ahead = c.ahead[0]%n, c.ahead[1:]
	}
	c.made = append(c.made, choice)
	return choice
}

// oneIn is true once in n times, and false in a shrunk recipe.
func (c *chooser) oneIn(n int) bool { return c.below(n) == n-1 }

// shuffled returns the numbers below n, mostly in order.
func (c *chooser) shuffled(n int) []int {
	order := make([]int, n)
	for i := range order {
		order[i] = i
	}
	if c.oneIn(3) {
		for i := range order {
			j := i + c.below(n-i)
			order[i], order[j] = order[j], order[i]
		}
	}
	return order
}

func oneOf[T any](g *generator, options ...T) T { return options[g.below(len(options))] }
