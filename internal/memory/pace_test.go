package memory

import (
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"testing"
)

func percent() uint64 {
	sample := []metrics.Sample{{Name: "/gc/gogc:percent"}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}

func awaitPercent(t *testing.T, what string, fits func(uint64) bool) {
	t.Helper()
	for tries := 0; !fits(percent()); tries++ {
		if runtime.GC(); tries == 1000 {
			t.Fatalf("%s: the collector stays at %d%%", what, percent())
		}
	}
}

func TestThePaceFollowsTheHeap(t *testing.T) {
	defer debug.SetGCPercent(debug.SetGCPercent(100))
	t.Setenv("GOGC", "")
	if Expect(200 << 20); percent() != 100 {
		t.Fatal("the collector was set without leave")
	}
	Pace()
	defer paced.Store(false)
	small := percent()
	if Expect(200 << 20); small <= 100 || percent() <= small {
		t.Fatalf("the collection was not put off: %d%%, then %d%%", small, percent())
	}
	awaitPercent(t, "after what was expected", func(now uint64) bool { return now <= small })
	large := make([]byte, 200<<20)
	awaitPercent(t, "with a large heap", func(now uint64) bool { return now <= 50 })
	runtime.KeepAlive(large)
}
