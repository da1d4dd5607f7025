package track

import (
	"slices"
)

// Atlas is the memory of some charts, which are given up together.
type Atlas struct {
	charts slabs[Chart]
	steps  slabs[Step]
	calls  slabs[Call]
	saves  slabs[int64]
	count  int // of steps
}

// Steps returns the size of the charts.
func (a *Atlas) Steps() int { return a.count }

// Clear ends the life of the charts, and keeps their memory for the next.
func (a *Atlas) Clear() {
	a.charts.clear()
	a.steps.clear()
	a.calls.clear()
	a.saves.clear()
	a.count = 0
}

// keep returns a copy of a chart.
func (a *Atlas) keep(c Chart) *Chart {
	if a == nil {
		c.Steps, c.Calls, c.Saves = slices.Clone(c.Steps), slices.Clone(c.Calls), slices.Clone(c.Saves)
		return new(c)
	}
	a.count += len(c.Steps)
	c.Steps, c.Calls, c.Saves = a.steps.take(c.Steps...), a.calls.take(c.Calls...), a.saves.take(c.Saves...)
	return &a.charts.take(c)[0]
}

type slabs[T any] struct {
	all  [][]T
	used int // all but the last of these are full
}

// take returns a copy of some items.
func (s *slabs[T]) take(items ...T) []T {
	const slab = 1 << 10
	if len(items) > slab/8 {
		return slices.Clone(items)
	}
	if s.used == 0 || len(s.all[s.used-1])+len(items) > slab {
		if s.used++; s.used > len(s.all) {
			s.all = append(s.all, make([]T, 0, slab))
		}
	}
	last := append(s.all[s.used-1], items...)
	s.all[s.used-1] = last
	return last[len(last)-len(items) : len(last) : len(last)]
}

func (s *slabs[T]) clear() {
	for i := range s.all[:s.used] {
		clear(s.all[i]) // names point into files
		s.all[i] = s.all[i][:0]
	}
	s.used = 0
}
