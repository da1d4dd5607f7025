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

// newChart returns one with room for some steps and calls.
func (a *Atlas) newChart(steps, calls int, saves []int64) *Chart {
	if a == nil {
		return &Chart{Steps: make([]Step, 0, steps), Calls: make([]Call, 0, calls), Saves: slices.Clone(saves)}
	}
	a.count += steps
	chart := &a.charts.take(1)[:1][0]
	*chart = Chart{Steps: a.steps.take(steps), Calls: a.calls.take(calls)}
	chart.Saves = append(a.saves.take(len(saves)), saves...)
	return chart
}

type slabs[T any] struct {
	all  [][]T
	used int // all but the last of these are full
}

// take returns an empty list with room for some items.
func (s *slabs[T]) take(count int) []T {
	const slab = 1 << 12
	if count > slab/2 {
		return make([]T, 0, count)
	}
	if s.used == 0 || len(s.all[s.used-1])+count > slab {
		if s.used++; s.used > len(s.all) {
			s.all = append(s.all, make([]T, 0, slab))
		}
	}
	last := s.all[s.used-1]
	s.all[s.used-1] = last[:len(last)+count]
	return last[len(last) : len(last) : len(last)+count]
}

func (s *slabs[T]) clear() {
	for i := range s.all[:s.used] {
		clear(s.all[i]) // names point into files
		s.all[i] = s.all[i][:0]
	}
	s.used = 0
}
