package work

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/edsrzf/mmap-go"
)

func TestEachVisitsEveryIndexOnce(t *testing.T) {
	for _, jobs := range []int{0, 1, 7} {
		pool, visits := &Pool{Context: t.Context(), Jobs: jobs}, make([]int, 1000)
		pool.Each(len(visits), func(worker, i int) {
			if worker < pool.Workers() {
				visits[i]++
			}
		})
		if slices.Min(visits) != 1 || slices.Max(visits) != 1 {
			t.Errorf("%d jobs: %v", jobs, visits)
		}
	}
}

func TestEachStopsWhenTheContextEnds(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var visits atomic.Int32
	(&Pool{Context: ctx, Jobs: 2}).Each(1000, func(_, _ int) {
		visits.Add(1)
		cancel()
	})
	if visits.Load() > 2 {
		t.Errorf("%d visits", visits.Load())
	}
}

func TestAFileThatShrinksUnderAWorkerIsAFault(t *testing.T) {
	file, err := os.Create(filepath.Join(t.TempDir(), "mapped"))
	if err != nil || file.Truncate(1<<20) != nil {
		t.Fatal(err)
	}
	data, err := mmap.Map(file, mmap.RDONLY, 0)
	if err != nil || file.Truncate(0) != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _, _ = data.Unmap(), file.Close() })
	read := make([]byte, 4)
	if Guard(func() {
		(&Pool{Context: t.Context()}).Each(len(read),
			func(_, i int) { read[i] = data[i<<16] })
	}) == nil {
		t.Error("no fault")
	}
}

func TestNestedPassesShareTheWorkers(t *testing.T) {
	for _, jobs := range []int{1, 3} {
		pool := &Pool{Context: t.Context(), Jobs: jobs}
		var computed, visited atomic.Int32
		var memo Memo[int, int]
		pool.Each(20, func(_, _ int) {
			inUse := make([]atomic.Bool, jobs)
			pool.Each(50, func(worker, i int) {
				if inUse[worker].Swap(true) {
					t.Errorf("two workers have the number %d", worker)
				}
				visited.Add(int32(memo.Get(i, func() int { computed.Add(1); return 1 })))
				inUse[worker].Store(false)
			})
		})
		if computed.Load() != 50 || visited.Load() != 1000 || pool.helpers.Load() != 0 {
			t.Errorf("computed %d, visited %d, %d still busy", computed.Load(), visited.Load(), pool.helpers.Load())
		}
	}
}

func TestIdleWorkerJoinsDuringALongItem(t *testing.T) {
	pool := &Pool{Context: t.Context(), Jobs: 2}
	var bothBusy sync.WaitGroup
	bothBusy.Add(2)
	started, joined := make(chan bool), make(chan bool)
	pool.Each(2, func(worker, _ int) {
		bothBusy.Done()
		if bothBusy.Wait(); worker == 1 {
			<-started
			return
		}
		pool.Each(2, func(_, i int) {
			if i == 1 {
				close(joined)
				return
			}
			close(started)
			select {
			case <-joined:
			case <-time.After(time.Minute):
				t.Error("the second item waited for the first")
			}
		})
	})
}

func TestSearchKeepsTheOrder(t *testing.T) {
	items := make([]int, 1000)
	for i := range items {
		items[i] = i
	}
	found, errs := Search(&Pool{Context: t.Context(), Jobs: 7}, items, func(item int) (*int, error) {
		if item == 256 {
			return nil, os.ErrInvalid
		} else if item%333 != 0 {
			return nil, nil
		}
		return &item, nil
	})
	var got []int
	for _, each := range found {
		got = append(got, *each)
	}
	if !slices.Equal(got, []int{0, 333, 666, 999}) || !slices.Equal(errs, []error{os.ErrInvalid}) {
		t.Errorf("found %v, with the errors %v", got, errs)
	}
}
