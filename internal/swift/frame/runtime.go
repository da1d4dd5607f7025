package frame

import (
	"strings"

	"linkonce/internal/arch/track"
)

const taskAlloc = "swift_task_alloc"

// resumeArguments has the functions that suspend, and where each takes the resume address.
var resumeArguments = map[string]int{
	"swift_task_switch": 0,

	"swift_asyncLet_get": 2, "swift_asyncLet_get_throwing": 2, "swift_asyncLet_finish": 2,
	"swift_asyncLet_wait": 2, "swift_asyncLet_wait_throwing": 2,
	"swift_asyncLet_consume": 2, "swift_asyncLet_consume_throwing": 2,
	"swift_task_future_wait": 2, "swift_task_future_wait_throwing": 2,
	"swift_taskGroup_wait_next_throwing": 2, "swift_taskGroup_waitAll": 3,
}

// runtimeBuffers is what the runtime is known to do with its arguments, by the size of a pointer.
var runtimeBuffers = map[int64]map[string][]track.Buffer{4: buffersIn(4), 8: buffersIn(8)}

func buffersIn(wordSize int64) map[string][]track.Buffer {
	buffers := map[string][]track.Buffer{
		"swift_beginAccess":       {{Argument: 1, Size: 3 * wordSize, Write: true}},
		"swift_continuation_init": {{Size: 8 * wordSize, Write: true}},
	}
	// After the resume address, a function that waits takes a context of its own inside the caller's.
	reservedByABI := 5 * wordSize
	for name, resume := range resumeArguments {
		if resume > 0 {
			buffers[name] = []track.Buffer{{Argument: resume + 1, Size: reservedByABI, Write: true}}
		}
	}
	return buffers
}

// isTaskRuntime picks out the functions of the concurrency runtime, which are not followed where it is linked in.
func isTaskRuntime(name string) bool {
	rest, ok := strings.CutPrefix(name, "swift_")
	// mold gives its stubs symbols such as "swift_task_alloc$plt".
	return ok && !strings.Contains(rest, "$") && (strings.HasPrefix(rest, "task") ||
		strings.HasPrefix(rest, "continuation") || strings.HasPrefix(rest, "async") || runtimeBuffers[8][name] != nil)
}
