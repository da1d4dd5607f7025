package triage

import (
	"cmp"
	"strconv"
	"strings"
)

// appleSigns read the text form of Apple's crash reports, and the stacks that crash services export in its style.
var appleSigns = []sign{
	{"Process:", lazy(`(Parent |Responsible |Terminating )?Process: +(.+?) \[\d+\]`), func(r *reader, m []string) {
		if m[1] == "" {
			r.startIf(func(c *Crash) bool { return c.reported }).Program = m[2]
		}
	}},
	{"Exception Type:", lazy(`Exception Type: +(\w+)(?: \((\w+)\))?`), func(r *reader, m []string) {
		r.report(appleSignal(m[1], m[2]))
	}},
	{"KERN_", lazy(`KERN_(?:INVALID_ADDRESS|PROTECTION_FAILURE)(?: at)? (HEX)`), func(r *reader, m []string) {
		crash := r.current()
		crash.Signal = cmp.Or(crash.Signal, "SIGSEGV")
		crash.faultAt(m[1])
	}},
	{"Exception Subtype:", lazy(`Exception Subtype: +(?:EXC_\w+ at (HEX)|(MEMORY.*))`), func(r *reader, m []string) {
		r.current().faultAt(m[1])
		r.current().terminated(m[2])
	}},
	{"Termination ", lazy(`Termination (?:Reason|Description): +(.*)`), func(r *reader, m []string) {
		r.current().terminated(m[1])
	}},
	{"Crashed", lazy(`Thread \d+ Crashed(?::|$)|\bCrashed: (\S.*)`), readCrashedThread},
	{"Thread", lazy(`Thread \d+(?::|\s+crashed with| name:|$)`), func(r *reader, _ []string) {
		if r.open.frame == nil || len(r.open.frames) > 0 {
			r.openAs(otherThread, appleFrame)
		}
	}},
	{"> ", lazy(`(HEX) - +HEX +\+?(.+?) +<([0-9A-Fa-f-]{32,36})> +(.+)$`), func(r *reader, m []string) {
		r.current().addImage(m[4], m[3], number(m[1]))
	}},
}

func readCrashedThread(r *reader, m []string) {
	// Crashlytics shows the stack of an exception, and then its own handler as the thread that crashed.
	if strings.HasSuffix(m[1], "crashlytics.ios.exception") && r.near() && len(r.crash.Frames) > 0 {
		r.openAs(otherThread, appleFrame)
		return
	}
	r.startIf(func(c *Crash) bool { return c.headed && len(c.Frames) > 0 }).headed = true
	r.openStack(appleFrame)
}

func openAppleStack(r *reader, _ []string) { r.openStack(appleFrame) }

func appleSignal(exception, signal string) string {
	return cmp.Or(signalNamed(signal), signalNamed(exception), signal, exception)
}

var (
	watchdogReason = lazy(`(?i)8badf00d|\b2343432205\b|2182bad[234]|\b56221563[456]\b|watchdog`)
	memoryReason   = lazy(`^MEMORY|(?i:jetsam|per-process-limit|memory limit)`)
	otherReason    = lazy(`(?i)CODESIGNING|DYLD|RUNNINGBOARD|SPRINGBOARD|FRONTBOARD|\bTCC\b`)
)

// terminated notes the system's reason for ending a process. A plain signal is no reason.
func (c *Crash) terminated(reason string) {
	var kind Kind
	switch {
	case watchdogReason().MatchString(reason):
		kind = Watchdog
	case memoryReason().MatchString(reason):
		kind = MemoryKill
	case strings.Contains(reason, "Symbol missing"):
		kind = MissingSymbol
	case otherReason().MatchString(reason):
		kind = Killed
	}
	if kind != "" && (c.stated == "" || c.stated == Killed) {
		c.says(kind, reason)
	}
	c.readMissing(reason)
}

// A line has a number, an address or both. Without an address, more than one space must end the image's name.
var (
	appleLine     = lazy(`^(?:(\d+)\s+)?(\S.*?)\s+(\+?HEX|0{16,})(?:\s+(.*))?$`)
	appleBareLine = lazy(`^(\d+)\s+(\S+\.dylib\s|\S+(?: \S+)?(?:\s\s|\t))()\s*(\S.*)$`)
	appleSource   = lazy(`(?: \(in [^()]+\))? \(([^()]+:\d+|\S+\.\w+|<compiler-generated>)\)(?: \[inlined\])?$|` +
		` \[inlined\]$| \(in [^()]+\).*`)
	appleUnplaced = lazy(`^(HEX|0) \+ \d+(?:\s+// (.*))?`)
	appleMissing  = lazy(`^\(\pL+ UUID ([0-9a-f]{32})\)$`)
)

// appleFrame reads "4  App  0x104a3c0f8 pause() + 64 (Pacer.swift:9)" and "4  App  0x104a3c0f8 0x104a38000 + 16632".
func appleFrame(line string) (Frame, bool) {
	m := appleLine().FindStringSubmatch(line)
	if m == nil || strings.Contains(m[2], "  ") {
		if m = appleBareLine().FindStringSubmatch(line); m == nil {
			return Frame{}, false
		}
	} else if m[1] == "" && !strings.Contains(line, "  "+m[3]+"  ") { // only columns tell it from prose
		return Frame{}, false
	}
	address, rest := strings.TrimPrefix(m[3], "+"), strings.TrimPrefix(m[4], "[inlined] ")
	frame := Frame{Image: known(strings.TrimSpace(m[2])), pc: number(address), listed: true}
	frame.number, _ = strconv.Atoi(m[1])
	frame.atZero = address != "" && frame.pc == 0
	if base := appleUnplaced().FindStringSubmatch(rest); base != nil {
		frame.place(number(base[1]))
		rest = base[2]
	} else if address != "" && len(address) <= len("0xffffffff") {
		frame.place(0) // nothing loads below 4 GB, so this is a crash service's offset in the image
	}
	rest, frame.id = cutMatch(appleMissing(), rest)
	if frame.name(cutMatch(appleSource(), rest)); frame.Function == frame.Image {
		frame.Function = ""
	}
	return frame, true
}
