package triage

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
)

const (
	mostCrashes = 100 // distinct ones that are kept
	mostFrames  = 256 // runaway recursion has hundreds of thousands
	nearLines   = 100 // how far apart the signs of one crash can be
)

func containsAny(text string, parts ...string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(text, part) })
}

// lazy keeps the other commands from compiling patterns that they never use. HEX stands for an address.
func lazy(pattern string) func() *regexp.Regexp {
	pattern = strings.ReplaceAll(pattern, "HEX", `0x[0-9a-f]+`)
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}

// cutMatch returns the text before a pattern, and the pattern's first group.
func cutMatch(pattern *regexp.Regexp, text string) (before, group string) {
	at := pattern.FindStringSubmatchIndex(text)
	if at == nil {
		return text, ""
	}
	if len(at) > 2 && at[2] >= 0 {
		group = text[at[2]:at[3]]
	}
	return text[:at[0]], group
}

// sign is a kind of line. It may stand anywhere in the line, since CI systems put their own text first.
type sign struct {
	hint    string // a part of every such line, which is much faster to look for
	pattern func() *regexp.Regexp
	read    func(r *reader, m []string)
}

var signs = [][]sign{
	lldbSigns, gdbSigns, swiftSigns, appleSigns, messageSigns, missingSigns, classSigns, shellSigns,
	serviceSigns, pastedSigns,
}

// reader goes through a log once.
type reader struct {
	log   *Log
	name  string
	lines []string
	at    int

	crash    *Crash
	lastSign int    // the line of the crash's latest sign
	before   string // the part of the line before the current sign
	program  string // named ahead of the crash
	thread   string // the debugger's name for the thread that crashed
	open     partialStack

	hasJSON  bool
	jsonFrom int // the first line that has not been tried as JSON
}

func (r *reader) readLine(line string) {
	if line == "" || r.readFrame(line) || r.readRegister(around(line, 0)) {
		return
	}
	for _, group := range signs {
		for _, each := range group {
			at := strings.Index(line, each.hint)
			if at < 0 {
				continue
			}
			line := around(line, at)
			if m := each.pattern().FindStringSubmatch(line); m != nil {
				r.log.matches++
				r.before = line[:each.pattern().FindStringIndex(line)[0]]
				each.read(r, m)
				break
			}
		}
	}
}

// around returns the part of an overlong line that is near a place, since patterns are slow.
func around(line string, at int) string {
	const reach = 16 << 10
	return line[max(at-reach, 0):min(at+reach, len(line))]
}

// dropWords removes a prefix such as a time stamp, whose text and width change from line to line.
func dropWords(line string, count int) string {
	for ; count > 0 && line != ""; count-- {
		line = strings.TrimLeftFunc(strings.TrimLeft(line, " \t"), func(r rune) bool { return r != ' ' && r != '\t' })
	}
	return strings.TrimLeft(line, " \t")
}

// current returns the crash that a sign on this line belongs to.
func (r *reader) current() *Crash {
	if r.crash == nil {
		r.crash = &Crash{Line: r.at + 1}
	}
	r.lastSign = r.at
	return r.crash
}

func (r *reader) near() bool { return r.crash != nil && r.at-r.lastSign <= nearLines }

// startIf is current, but first ends a crash that is far back or that the sign cannot belong to.
func (r *reader) startIf(another func(*Crash) bool) *Crash {
	if r.crash != nil && (!r.near() || another(r.crash)) {
		r.finish()
	}
	return r.current()
}

// report starts the part of a crash that a debugger or crash reporter wrote.
func (r *reader) report(signal string) *Crash {
	crash := r.startIf(func(c *Crash) bool { return c.reported })
	crash.Signal = signal
	crash.reported = true
	return crash
}

func (r *reader) finish() {
	crash := r.crash
	r.crash = nil
	r.open = partialStack{}
	r.thread = ""
	if crash == nil {
		return
	}
	crash.Program = cmp.Or(crash.Program, r.program)
	crash.placeFrames()
	if crash.Kind = crash.kind(); crash.Kind == "" {
		return
	}
	if !crash.Kind.IsFault() {
		crash.Address = nil // for other signals the field holds an instruction's address, or a process id
	}
	if r.name != r.log.Name {
		crash.File = r.name
	}
	r.log.add(crash)
}

var addresses = lazy(`HEX`)

// identity is the same for a crash that comes again at other addresses, in the same build.
func (c *Crash) identity() string {
	key := fmt.Appendln(nil, c.Kind, c.Program, addresses().ReplaceAllString(c.Message, ""))
	for _, each := range c.images {
		if each.name == c.Program {
			key = fmt.Appendln(key, each.id)
		}
	}
	for _, frame := range c.Frames {
		key = fmt.Appendln(key, frame.Image, frame.Function, frame.Source)
		if frame.placed {
			key = fmt.Appendln(key, frame.pc-frame.base)
		}
	}
	return string(key)
}
