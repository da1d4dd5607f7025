package odr

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"linkonce/internal/arch/amd64"
	"linkonce/internal/arch/arm64"
	"linkonce/internal/arch/instr"
	"linkonce/internal/arch/listing"
	"linkonce/internal/object"
)

// constant is a place where two bodies are the same but for a number or a string.
type constant struct {
	step     int
	values   [2]string
	isText   bool
	isOffset bool // from a pointer, as to a member
}

func (c constant) verb() string {
	if c.isOffset {
		return "reaches offset "
	}
	return "has the constant "
}

// differentConstants returns the constants in which two bodies differ, if they differ in nothing else.
func differentConstants(a, b *body) (found []constant) {
	if len(a.steps) != len(b.steps) || !slices.Equal(a.names(isUnnamed), b.names(isUnnamed)) {
		return nil
	}
	for i := range a.steps {
		if x, y := &a.steps[i], &b.steps[i]; x.Op != y.Op || (x.Target == nil) != (y.Target == nil) {
			return nil
		}
	}
	numbersCount := !a.hidesAddresses() && !b.hidesAddresses()
	for i := range a.steps {
		x, y := &a.steps[i], &b.steps[i]
		c := constant{step: i}
		var otherwiseSame bool
		if x.Alike(y) {
			c.values, c.isText = differentLiterals(a, b, x, y)
			// The length of __FILE__ is often passed beside it.
			numbersCount = numbersCount && (!c.isText || c.values[0] != "")
		} else if c.isOffset = differInOffset(a.arch(), x, y); c.isOffset {
			c.values = [2]string{fmt.Sprint(x.Imm), fmt.Sprint(y.Imm)}
		} else if c.values, otherwiseSame = differentNumbers(a.arch(), x, y); !otherwiseSame {
			return nil
		}
		if c.values[0] != "" {
			found = append(found, c)
		}
	}
	found = slices.DeleteFunc(found, func(c constant) bool { return !c.isText && !numbersCount })
	// A scheduler may only have put the same instructions in another order.
	sorted := func(side int) []string {
		return slices.Sorted(slices.Values(mapped(found, func(c constant) string { return c.values[side] })))
	}
	if a.Compiler.Optimized && slices.Equal(sorted(0), sorted(1)) {
		return nil
	}
	return found
}

func isUnnamed(name string) bool { return strings.Contains(name, "$_") || isCleanup(name) }

func (b *body) arch() *instr.Arch {
	if b.File.Arch.IsARM() {
		return arm64.Arch
	}
	return amd64.Arch
}

// hidesAddresses reports whether some of a body's numbers may be distances between things that a file lays out
// as it likes: its thread-locals, or the private data that GCC reaches from one anchor on arm64.
func (b *body) hidesAddresses() bool {
	anchored := b.File.Arch.IsARM() && !b.Compiler.IsClang()
	return slices.ContainsFunc(b.steps, func(step listing.Step) bool {
		t := step.Target
		if t == nil {
			return b.File.Linked() && (step.Bytes[0] == 0x64 || bytes.HasSuffix(step.Bytes, []byte{0xd0, 0x3b, 0xd5}))
		}
		return strings.HasPrefix(t.Name, "__tls_get_addr") || anchored && step.Op == instr.Add &&
			(t.Local || t.Name == "")
	})
}

func differInOffset(arch *instr.Arch, x, y *listing.Step) bool {
	moved := y.Inst
	moved.Imm, moved.Len = x.Imm, x.Len
	return (x.Op == instr.Load || x.Op == instr.Store) && x.Target == nil && x.Imm != y.Imm && x.Inst == moved &&
		x.Base != instr.None && x.Base != arch.Stack && x.Base != arch.Frame
}

var number = regexp.MustCompile(`-?\b(0x[0-9a-f]+|\d+(\.\d+e[-+]\d+)?)\b`)

// differentNumbers returns the first number in which two instructions differ, and whether they are otherwise the same.
// A place in the frame is the compiler's choice, and no constant.
func differentNumbers(arch *instr.Arch, x, y *listing.Step) (values [2]string, otherwiseSame bool) {
	if x.Target != nil || x.Transfers() {
		return values, false
	}
	textX, textY := arch.Text(x.Bytes, 0), arch.Text(y.Bytes, 0)
	if strings.HasPrefix(textX, ".") || number.ReplaceAllString(textX, "") != number.ReplaceAllString(textY, "") {
		return values, false
	}
	inFrame := x.Base == arch.Stack || x.Base == arch.Frame || x.Reg == arch.Stack
	if inFrame && (x.Imm != y.Imm || x.Op != instr.Store && x.Op != instr.Load) {
		return values, true
	}
	numbersX, numbersY := number.FindAllString(textX, -1), number.FindAllString(textY, -1)
	for i := range min(len(numbersX), len(numbersY)) {
		if numbersX[i] != numbersY[i] {
			return [2]string{decimal(numbersX[i]), decimal(numbersY[i])}, true
		}
	}
	return values, true
}

func decimal(text string) string {
	if value, err := strconv.ParseInt(text, 0, 64); err == nil && value > -1<<20 && value < 1<<20 {
		return strconv.FormatInt(value, 10)
	}
	return text
}

// madeUpText matches the strings that a compiler writes: names of files and functions, times, and sanitizers' tables.
var madeUpText = regexp.MustCompile(
	`\.(h|hh|hpp|hxx|inc|inl|ipp|tcc|c|cc|cpp|cxx|mm)\b|\[with |\) .*\[\w+ = |` +
		`\d\d:\d\d:\d\d|^\w{3} +\d+ \d{4}$|^\d+ \d+ \d+ `)

// differentLiterals returns the literals that two like instructions refer to, if those differ.
// For strings that differ by no choice of the source, it returns only isText.
func differentLiterals(a, b *body, x, y *listing.Step) (values [2]string, isText bool) {
	left, right := a.literalAt(x), b.literalAt(y)
	if left == nil || right == nil {
		return values, false
	}
	if size := int(x.Size); x.Op == instr.Load {
		if size > min(len(left), len(right)) || bytes.Equal(left[:size], right[:size]) {
			return values, false
		}
		return [2]string{loaded(left[:size]), loaded(right[:size])}, false
	}
	textA, textB := textAt(a.File, x.Target.Addr), textAt(b.File, y.Target.Addr)
	if !textA.isText || !textB.isText || textA.text == textB.text {
		return values, false
	}
	if madeUpText.MatchString(textA.text) || madeUpText.MatchString(textB.text) {
		return values, true
	}
	return [2]string{textA.String(), textB.String()}, true
}

// literalAt returns the constant data of the file's own that a step refers to, and what follows it.
func (b *body) literalAt(step *listing.Step) []byte {
	t := step.Target
	if t == nil || !t.Here || t.Indirect || t.Name != "" && !t.Local ||
		step.Op == instr.Load && step.Index != instr.None {
		return nil
	}
	section := b.File.SectionAt(t.Addr)
	if section < 0 || b.File.Sections[section].Is(object.Writable|object.Code) {
		return nil
	}
	return b.File.From(t.Addr)
}

// loaded shows a literal that is loaded whole, which is nearly always a floating-point number.
func loaded(data []byte) string {
	switch len(data) {
	case 4:
		if bits := binary.LittleEndian.Uint32(data); bits>>23 != 0 {
			return fmt.Sprint(math.Float32frombits(bits))
		}
		return fmt.Sprint(binary.LittleEndian.Uint32(data))
	case 8:
		if bits := binary.LittleEndian.Uint64(data); bits>>52 != 0 {
			return fmt.Sprint(math.Float64frombits(bits))
		}
		return fmt.Sprint(binary.LittleEndian.Uint64(data))
	}
	return fmt.Sprintf("the bytes %x", data)
}
