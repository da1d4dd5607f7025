package triage

import "linkonce/internal/finding"

// Kind is a class of crash.
type Kind = finding.CrashKind

// The kinds of crash.
const (
	TaskAllocator      = finding.TaskAllocator
	UnownedReference   = finding.UnownedReference
	FatalError         = finding.FatalError
	Trap               = finding.Trap
	NullAccess         = finding.NullAccess
	WildAccess         = finding.WildAccess
	MemoryFault        = finding.MemoryFault
	StackOverflow      = finding.StackOverflow
	IllegalInstruction = finding.IllegalInstruction
	VirtualCall        = finding.VirtualCall
	Corruption         = finding.Corruption
	Abort              = finding.Abort
	Watchdog           = finding.Watchdog
	MemoryKill         = finding.MemoryKill
	Killed             = finding.Killed
	MissingSymbol      = finding.MissingSymbol
	ClassTwice         = finding.ClassTwice
	Other              = finding.OtherCrash

	// Unsaid is for a stack that is only said to have crashed. Rules are asked about it as about a memory fault.
	Unsaid Kind = "unknown"
)
