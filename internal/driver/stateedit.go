package driver

// This file has what a user does to a state between calls.

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/lawloom/lawloom/ir"
)

// Reset lets go of the arrays, so that each has its initial value again.
func (s *State) Reset() error { return s.release(false) }

// Close is a last Reset.
func (s *State) Close() { _ = s.release(true) } // which fails only if it is closed already

func (s *State) release(last bool) error {
	if err := s.lock(context.Background()); err != nil {
		return err
	}
	defer s.End()
	for i := range s.kept {
		s.kept[i].Free()
		s.kept[i].given = false
	}
	for _, global := range s.globals {
		global.Free()
	}
	clear(s.globals)
	s.closed = last
	return nil
}

// Clone returns a state with the same values.
func (s *State) Clone() (*State, error) {
	if err := s.lock(context.Background()); err != nil {
		return nil, err
	}
	defer s.End()
	twin := NewState(s.function, s.latest)
	var errs []error
	for i := range s.kept {
		if twin.kept[i].given, twin.kept[i].grows = s.kept[i].given, s.kept[i].grows; s.kept[i].given {
			errs = append(errs, twin.kept[i].CopyOf(&s.kept[i].Cell))
		}
	}
	for name, global := range s.globals {
		twin.globals[name] = &slot{given: true}
		errs = append(errs, twin.globals[name].CopyOf(&global.Cell))
	}
	if err := errors.Join(errs...); err != nil {
		twin.Close()
		return nil, err
	}
	return twin, nil
}

// Truncate cuts each kept argument that grows to a length, along that dimension.
func (s *State) Truncate(length int) error {
	if err := s.lock(context.Background()); err != nil {
		return err
	}
	defer s.End()
	if !slices.ContainsFunc(s.kept, func(each slot) bool { return each.grows > 0 }) {
		return errors.New("no array of the state is known to grow")
	}
	for i := range s.kept {
		each, has := &s.kept[i], 0
		if each.grows > 0 && each.given {
			has = each.Value().Shape[each.grows-1]
		}
		if each.grows > 0 && (length < 0 || length > has) {
			return fmt.Errorf("%s has a length of %d, and cannot be cut to %d", s.function.ArgName(s.function.Kept()[i]), has, length)
		}
	}
	for i := range s.kept {
		if each := &s.kept[i]; each.grows > 0 && each.given {
			each.Truncate(each.grows-1, length)
		}
	}
	return nil
}

// Parameters describes the arrays: the kept arguments in order, and then the globals that are known, as @name.
func (s *State) Parameters() []ir.Parameter {
	s.turn <- struct{}{}
	defer s.End()
	return s.parameters()
}

func (s *State) parameters() (all []ir.Parameter) {
	for _, position := range s.function.Kept() {
		all = append(all, s.function.Args[position])
		all[len(all)-1].Name = strings.TrimPrefix(s.function.ArgName(position), "%")
	}
	if s.latest != nil {
		for _, global := range s.latest.State {
			shape, _ := global.Before.Sizes()
			all = append(all, ir.Parameter{Name: "@" + global.Name, Type: global.Before.Type, Shape: shape})
		}
	}
	return all
}

// Get returns a copy of the array that [State.Parameters] gives a name.
func (s *State) Get(name string) (a *ir.Array, err error) {
	err = s.with(name, func(found *slot, _ ir.Parameter) error {
		a = found.Get()
		return nil
	})
	return a, err
}

// Set makes such an array a copy of another.
func (s *State) Set(name string, a *ir.Array) error {
	return s.with(name, func(found *slot, want ir.Parameter) error {
		if err := fits(a, want); err != nil {
			return fmt.Errorf("%s %w", name, err)
		}
		err := found.Set(&ir.Array{Type: a.Type, Shape: a.Shape, Data: a.Data, Unsigned: want.Unsigned})
		found.given = found.given || err == nil
		return err
	})
}

func (s *State) with(name string, use func(*slot, ir.Parameter) error) (err error) {
	if err := s.lock(context.Background()); err != nil {
		return err
	}
	defer s.End()
	var found *slot
	all := s.parameters()
	i := slices.Index(OwnNames(all), name)
	switch {
	case i < 0:
		err = fmt.Errorf("the state has no array %q: it has %q", name, OwnNames(all))
	case i < len(s.kept):
		found, err = &s.kept[i], s.fill(i, nil)
	default:
		found, err = s.global(context.Background(), s.latest, i-len(s.kept))
	}
	if err != nil {
		return err
	}
	return use(found, all[i])
}
