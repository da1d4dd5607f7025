package memory

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync/atomic"
)

// The room that the heap may grow by between collections is half of what is in use, within these bounds.
const (
	leastRoom    = 64 << 20 // less would mean a collection for every few binaries of a build
	mostExpected = 256 << 20
)

var paced atomic.Bool

// Pace takes over the garbage collector, unless the user has set it. Only the owner of the process may call it.
func Pace() {
	paced.Store(os.Getenv("GOGC") == "")
	keepPace(0)
}

func keepPace(expected int64) {
	if paced.Load() {
		setRoom(expected)
		runtime.AddCleanup(new(*byte), keepPace, 0) // after the next collection
	}
}

// Expect says that the heap is about to grow by some bytes that stay in use, so that it is no good to look for
// garbage on the way. It puts off the next collection, and no later one.
func Expect(bytes int64) {
	if paced.Load() && bytes > leastRoom {
		setRoom(min(bytes, mostExpected))
	}
}

func setRoom(expected int64) {
	const leastHeap = 4 << 20 // that the runtime applies the percentage to
	sample := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(sample)
	live := max(int64(sample[0].Value.Uint64()), leastHeap)
	debug.SetGCPercent(int(100 * max(expected, leastRoom, live/2) / live))
}
