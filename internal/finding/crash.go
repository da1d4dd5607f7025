package finding

// CrashKind is a class of crash. The values are part of the JSON report.
type CrashKind string

// The kinds of crash.
const (
	TaskAllocator      CrashKind = "task-allocator"
	UnownedReference   CrashKind = "unowned-reference"
	FatalError         CrashKind = "fatal-error"
	Trap               CrashKind = "trap"
	NullAccess         CrashKind = "null-access"
	WildAccess         CrashKind = "wild-access"
	MemoryFault        CrashKind = "memory-fault" // at an address that the log does not give
	StackOverflow      CrashKind = "stack-overflow"
	IllegalInstruction CrashKind = "illegal-instruction"
	VirtualCall        CrashKind = "pure-virtual-call"
	Corruption         CrashKind = "memory-corruption"
	Abort              CrashKind = "abort"
	Watchdog           CrashKind = "watchdog"
	MemoryKill         CrashKind = "memory-kill"
	Killed             CrashKind = "killed"
	MissingSymbol      CrashKind = "missing-symbol"
	ClassTwice         CrashKind = "implemented-twice" // the Objective-C runtime's warning, in a log without a crash
	OtherCrash         CrashKind = "other"
)

// IsFault reports whether the processor refused an access.
func (k CrashKind) IsFault() bool { return k == NullAccess || k == WildAccess || k == MemoryFault }

// IsDamage reports whether overwritten memory can have caused it.
func (k CrashKind) IsDamage() bool { return k.IsFault() || k == Corruption }

// Reach says where a finding's subject must be, to explain a kind of crash.
type Reach uint8

// The reaches.
const (
	Never         Reach = iota
	IfLinked            // only the binary, which was not given, would show
	InMessage           // among the names that the loader or the runtime gives
	AtInstruction       // in the innermost frame
	OnStack             // in any frame
	InTask              // on the stack, or in the program if a Swift task crashed
	InProgram           // in the program that crashed, since damage can show far from its cause
	Always
)
