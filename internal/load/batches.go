package load

import (
	"slices"
	"strings"
	"sync"

	"linkonce/internal/load/filekind"
	"linkonce/internal/load/linklist"
)

// A batch is the binaries that are read at a time. It is the same for any number of workers, and so are the results.
const (
	BatchSize  = 8
	batchBytes = 128 << 20 // a large link has enough work in it for all workers
)

// batchLength returns how many of the first executables make a batch.
func batchLength(executables []entry) int {
	var bytes int64
	for i, e := range executables {
		if bytes += e.size; i == BatchSize || i > 0 && bytes > batchBytes {
			return i
		}
	}
	return len(executables)
}

// postpone parts the executables of a large build from the other entries. No other image loads one, so each can be
// read when its turn comes, and then be forgotten. An app's is needed to place the bundles in the app.
func (o *opener) postpone(entries []entry) (now, later []entry) {
	if len(entries) <= BatchSize {
		return entries, nil
	}
	isProgram := make([]bool, len(entries))
	o.pool.Each(len(entries), func(_, i int) {
		path := entries[i].path
		isProgram[i] = !linklist.IsInputName(path) && !strings.Contains(path, ".app/") &&
			!slices.Contains(o.request.Plugins, path) && !slices.Contains(o.request.GlobalPlugins, path) &&
			filekind.IsProgram(path)
	})
	seen := map[*source]bool{}
	for i, e := range entries {
		if !isProgram[i] {
			now = append(now, e)
		} else if !seen[e.source] {
			seen[e.source] = true
			later = append(later, e)
		}
	}
	return now, later
}

// linkInBatches makes the links and programs of postponed executables.
func (o *opener) linkInBatches(later []entry, programs *joiner) {
	var checked, ready []entry
	forget := func(batch []entry) {
		for _, e := range batch {
			if o.request.Use != nil && programs.forget(e.files) {
				o.store.forget(e.source)
			}
		}
	}
	for len(later) > 0 && o.pool.Context.Err() == nil {
		batch := later[:batchLength(later)]
		later = later[len(batch):]
		o.handOverDuring(func() {
			forget(checked)
			o.load(batch)
			o.reportOtherArchs(batch)
			o.linkAndJoin(programs, o.binariesIn(batch), nil, "")
		})
		checked, ready = ready, batch
	}
	o.handOverDuring(func() { forget(checked) })
	forget(ready)
}

// overlap is a hand-over during which the loader goes on.
type overlap struct {
	read  func()   // runs once, and makes a second caller wait
	after []func() // changes to files that the caller may be reading
}

// handOver gives the links and programs that are ready to a caller who wants them a few at a time.
func (o *opener) handOver() { o.handOverDuring(func() {}) }

// handOverDuring is handOver, beside which some more is read. Much of reading is done in turn, and would leave the
// other workers idle. The caller sees the same as if all of it had come first.
func (o *opener) handOverDuring(read func()) {
	if o.request.Use == nil || o.overlap != nil || len(o.Links)+len(o.Programs) == 0 {
		read()
		return
	}
	links, programs := o.Links, o.Programs
	o.Links, o.Programs = nil, nil
	o.handedOver += len(links)
	o.overlap = &overlap{read: sync.OnceFunc(func() {
		defer o.endPass()
		read()
	})}
	tasks := []func(){o.overlap.read, func() { o.request.Use(o.Set, links, programs) }}
	o.pool.Each(len(tasks), func(_, i int) { tasks[i]() })
	o.endPass = o.pool.Pass("read")
	for _, change := range o.overlap.after {
		change()
	}
	o.overlap = nil
}

// afterUse makes a change when no caller can see it happen.
func (o *opener) afterUse(change func()) {
	if o.overlap == nil {
		change()
	} else {
		o.overlap.after = append(o.overlap.after, change)
	}
}

// finishReading lets a caller have files read for it, which only one at a time can.
func (o *opener) finishReading() {
	if o.overlap != nil {
		o.overlap.read()
	}
}

func (o *opener) hasLinks() bool { return len(o.Links)+o.handedOver > 0 }
