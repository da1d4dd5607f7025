package triage

const (
	sanitize = "build with AddressSanitizer (-fsanitize=address, or --sanitize=address for SwiftPM) and run it again"

	freedMemory = "a use after free, or a data race"
	overflow    = "a write past the end of a buffer"
	outOfMemory = "the kernel's out-of-memory killer"
	nullPointer = "a null pointer from C or unsafe code"

	asyncLet = "a compiler bug that tears down 'async let' out of order (swiftlang/swift#81771); " +
		"a task group avoids it"
	taskLocal  = "the back-deployed TaskLocal.withValue on older Apple systems; put the value in a local variable first"
	wrongQueue = "a failed check of the actor or dispatch queue"
)

// pointers has the part of a function name that points to a cause.
var pointers = map[string]string{asyncLet: "asyncLet", taskLocal: "TaskLocal", wrongQueue: "dispatch_assert_queue"}

// advice is what is said of each kind of crash.
var advice = map[Kind]struct {
	summary   string
	linkFault bool     // a scan can be worth running
	causes    []string // other than a merge of copies that differ
	next      string
}{
	TaskAllocator: {
		summary: "Swift runtime abort in the task allocator", linkFault: true,
		causes: []string{
			asyncLet, taskLocal,
			"an overrun in a library of the process that was not scanned",
			"unsafe code that writes past a temporary buffer in an async function",
		},
		next: "run 'linkonce guard -- COMMAND'; if it finds no overrun and the abort stays, look for the compiler bugs",
	},
	UnownedReference: {
		summary: "Swift runtime abort on a dead unowned reference",
		causes:  []string{"a closure or object that holds an unowned reference outlived its target"},
		next:    "make the reference in the first frame of your own weak, or keep its target alive",
	},
	FatalError: {
		summary: "Swift runtime abort with a fatal error",
		causes: []string{
			"a check in the program failed: fatalError, a precondition, try!, or a forced unwrap or cast",
		},
		next: "read the line that the message names, or the first frame of your own",
	},
	Trap: {
		summary: "trap that the compiler put in on purpose",
		causes: []string{
			"arithmetic overflow, an index out of range, a forced unwrap of nil or a failed precondition",
			wrongQueue,
			"__builtin_trap, or a C++ function that ends without returning its value",
		},
		next: "read the line of the first frame of your own; a debug build prints the reason",
	},
	NullAccess: {
		summary: "memory fault at or near null", linkFault: true, next: sanitize,
		causes: []string{nullPointer, "a virtual call on an object that was zeroed or destroyed", freedMemory},
	},
	WildAccess: {
		summary: "memory fault at a wild address", linkFault: true, next: sanitize,
		causes: []string{
			freedMemory, overflow,
			"a pointer that was never set, or was made from an integer", "a stack overflow",
		},
	},
	MemoryFault: {
		summary: "memory fault at an address that the log does not give", linkFault: true, next: sanitize,
		causes: []string{nullPointer, freedMemory, overflow, "a stack overflow"},
	},
	StackOverflow: {
		summary: "stack overflow",
		causes:  []string{"recursion without end", "large local values on a thread with a small stack"},
		next:    "look for the frames that repeat",
	},
	IllegalInstruction: {
		summary: "illegal instruction", linkFault: true,
		causes: []string{
			"a trap: on x86-64, Swift's failed checks and __builtin_trap raise this signal too",
			"code built for a newer processor, as with -march=native",
			"a jump through a damaged pointer",
		},
		next: "disassemble the instruction in a debugger ('x/i $pc'); ud2 is a trap",
	},
	VirtualCall: {
		summary: "call of a pure or deleted virtual function", linkFault: true, next: sanitize,
		causes: []string{"a virtual call from a constructor or destructor", "a call on an object that was destroyed"},
	},
	Corruption: {
		summary: "abort on damaged memory", linkFault: true, next: sanitize,
		causes: []string{overflow, freedMemory, "memory that is freed twice"},
	},
	Abort: {
		summary: "abort", linkFault: true,
		causes: []string{"a failed assertion", "an exception that nothing caught"},
		next:   "read what the program last wrote to standard error, and the first frame of your own",
	},
	Watchdog: {
		summary: "kill by the system's watchdog",
		causes: []string{
			"the main thread was blocked or busy for too long, or a background task did not end in time",
		},
		next: "see what the main thread was waiting for",
	},
	MemoryKill: {
		summary: "kill for lack of memory",
		causes:  []string{"a leak, a peak in use, or a limit that is too low"},
		next:    "profile the program's memory, or raise the limit",
	},
	Killed: {
		summary: "kill from outside the process",
		causes: []string{
			outOfMemory, "a time limit",
			"an invalid code signature, or a library that could not be loaded",
		},
		next: "look for the reason in the system's log, or in the CI job's limits",
	},
	MissingSymbol: {
		summary: "stop by the loader, for a name or a version that it cannot find", linkFault: true,
		causes: []string{
			"the library that was loaded is another than the one that was scanned, as through the library path",
			"the name is newer than the system that the program ran on, and is not imported weakly",
			"a plugin that was not named with --plugin",
		},
		next: "scan the files as they are installed, with the same --library-path, --sysroot and --plugin",
	},
	ClassTwice: {
		summary: "warning of the Objective-C runtime that a class is implemented twice", linkFault: true,
		causes: []string{"one of the two is in a framework of Apple's, or in an image that was not scanned"},
		next:   "scan both images that the message names; rename your class if the other is Apple's",
	},
	Unsaid: {
		summary: "crash of a kind that the log does not give", linkFault: true,
		causes: []string{"a failed check in the innermost frame", nullPointer, freedMemory},
		next:   "add the exception type and address to the log; a crash service shows them above the stack",
	},
	Other: {
		summary: "crash of another kind",
		causes:  []string{"an integer division by zero, a misused system resource, or a signal from outside"},
	},
}
