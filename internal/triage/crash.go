// Package triage reads crash logs, says what kind of crash they show, and which findings can explain it.
package triage

import (
	"fmt"
	"path"
	"strconv"
	"strings"
)

// Crash is what a log says about one death of a process. What the log does not say is empty.
type Crash struct {
	Kind    Kind     `json:"kind"`
	File    string   `json:"file,omitempty"`    // if the log is a folder
	Line    int      `json:"line"`              // where the log first shows it
	Repeats int      `json:"repeats,omitempty"` // how often it comes again
	Program string   `json:"program,omitempty"`
	Signal  string   `json:"signal,omitempty"`
	Message string   `json:"message,omitempty"` // from the runtime, or the system's reason for a kill
	Address *Address `json:"address,omitempty"` // of the memory that a fault was about
	Frames  []Frame  `json:"frames,omitempty"`  // of the thread that crashed, innermost first

	images   []image
	named    []string // the symbols, versions or classes that the loader or the runtime complains of
	stated   Kind     // what Message says
	reported bool     // Signal is from a crash report or a debugger, not from a shell
	guessed  bool     // the log does not say that Frames are those of the thread that crashed
	headed   bool     // a heading says that the thread crashed
	trapped  bool     // the instruction is one that compilers emit on purpose
}

// Frame is one function on the stack.
type Frame struct {
	Image    string `json:"image,omitempty"`
	Function string `json:"function,omitempty"` // as the log spells it, or from the binary
	Source   string `json:"source,omitempty"`

	pc     uint64 // in the process; 0 if unknown
	base   uint64 // of the image in the process, if placed
	placed bool
	id     string // of the image, where the frame gives it
	async  bool   // pc is where an async function will resume, and no return address
	listed bool   // it is in Apple's style, where number is its place in the stack, or 0
	number int
	first  bool // it starts a stack, in output that has no heading for one
	atZero bool // the program jumped through a null pointer
}

// image is a binary that the process had loaded.
type image struct {
	name string
	id   string // lower-case hex
	base uint64
}

// Address is written in hex, since readers of JSON round large numbers.
type Address uint64

// MarshalText implements encoding.TextMarshaler.
func (a Address) MarshalText() ([]byte, error) { return fmt.Appendf(nil, "%#x", uint64(a)), nil }

var plusOffset = lazy(` \+ \d+$`)

// name sets the function and its place in the source, as far as the log knows them.
func (f *Frame) name(function, source string) {
	function, _ = cutMatch(plusOffset(), function)
	f.Function = known(function)
	if !strings.Contains(source, "<compiler-generated>") {
		f.Source = source
	}
}

var nameless = lazy(`^(?:<unknown>|<unavailable>|<redacted>|\([\pL ]+\)|\?\?\??|` +
	`___lldb_unnamed_symbol.*|_hidden#\d+_)$`)

// known drops the words with which each tool says that it has no name.
func known(name string) string { return nameless().ReplaceAllString(name, "") }

func (f *Frame) place(base uint64) {
	f.base = base
	f.placed = true
}

// says records the last words of the runtime or the system.
func (c *Crash) says(kind Kind, message string) {
	c.stated = kind
	c.Message = message
}

func (c *Crash) faultAt(hex string) {
	if value, err := strconv.ParseUint(hex, 0, 64); err == nil && c.Address == nil {
		c.Address = new(Address(value))
	}
}

func (c *Crash) addImage(file, id string, base uint64) {
	id = strings.ToLower(strings.ReplaceAll(id, "-", ""))
	if strings.Trim(id, "0") == "" {
		id = ""
	}
	c.images = append(c.images, image{name: path.Base(strings.TrimSpace(file)), id: id, base: base})
}

// placeFrames gives frames the load addresses that the log lists apart, and lists the ids that frames give.
func (c *Crash) placeFrames() {
	bases := map[string]uint64{}
	for _, each := range c.images {
		bases[each.name] = each.base
	}
	for i := range c.Frames {
		frame := &c.Frames[i]
		if !frame.placed && frame.pc != 0 && bases[frame.Image] != 0 {
			frame.place(bases[frame.Image])
		}
		if frame.id != "" {
			c.addImage(frame.Image, frame.id, 0)
		}
	}
}

func number(hex string) uint64 {
	value, _ := strconv.ParseUint(hex, 0, 64)
	return value
}
