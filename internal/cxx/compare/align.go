package compare

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"slices"
	"sort"

	"linkonce/internal/arch/instr"
	"linkonce/internal/arch/target"
	"linkonce/internal/cxx/ctext"
	"linkonce/internal/cxx/excuse"
	"linkonce/internal/cxx/facts"
	"linkonce/internal/dwarf/die"
)

// alignment is the result of laying two bodies side by side. Its Verdict is that of what they refer to.
type alignment struct {
	Verdict
	aligned   bool // they have the same instructions, but for constants and for what those refer to
	constants []constant
	private   [][2]uint64 // the addresses of the private functions that both use at one place
}

// constant is a place where two bodies are the same but for a number or a string.
type constant struct {
	step     int // in the first
	values   [2]string
	isText   bool
	isOffset bool // from a pointer, as to a member
}

func (c constant) does() [2]string {
	verb := "has the constant "
	if c.isOffset {
		verb = "reaches offset "
	}
	return [2]string{verb + c.values[0], verb + c.values[1]}
}

func align(a, b *facts.Body) (found alignment) {
	if len(a.Steps) != len(b.Steps) {
		return found
	}
	var paged instr.Mask // the registers that have held a page, wherever control went from there
	for i := range a.Steps {
		x, y := &a.Steps[i], &b.Steps[i]
		if x.Flags&instr.Page != 0 {
			paged |= x.Reg.Bit()
		}
		switch {
		case x.Op == instr.Unknown || y.Op == instr.Unknown:
			if !haveOneDigest(a, b) {
				return alignment{}
			}
		case x.To != nil && y.To != nil && (x.Code == y.Code || reaches(x) && reaches(y)):
			found.addReference(a, b, i)
		case a.File.Linked() && isRelaxed(x, y, paged), x.Flags&y.Flags&instr.Page != 0:
		case x.Code != y.Code || x.Op != y.Op || x.Target != nil || y.Target != nil:
			return alignment{}
		case x.Transfers() || x.Flags&instr.FromPC != 0:
			if stepAt(a, uint64(x.Imm)) != stepAt(b, uint64(y.Imm)) {
				return alignment{}
			}
		case !bytes.Equal(x.Bytes, y.Bytes) && !found.addNumber(a, b, i):
			return alignment{}
		}
	}
	found.aligned = true
	found.excuseConstants(a, b)
	return found
}

// haveOneDigest is all that can be asked of code that is not decoded.
func haveOneDigest(a, b *facts.Body) bool {
	ours, errA := a.Digest()
	theirs, errB := b.Digest()
	return errA == nil && errB == nil && ours == theirs
}

// reaches reports whether a step only forms or loads an address, which position-independent code does by other means.
func reaches(s *facts.Step) bool { return s.Op == instr.Add || s.Op == instr.Load && s.Moves }

// isRelaxed reports whether a linker may have shortened one side's way to an address.
func isRelaxed(x, y *facts.Step, paged instr.Mask) bool {
	return (x.Target == nil) != (y.Target == nil) && !x.HasConstant && !y.HasConstant || x.Padding != y.Padding ||
		x.Code == y.Code && paged&x.Base.Bit() != 0
}

func stepAt(b *facts.Body, addr uint64) int {
	if len(b.Ranges) > 1 {
		return slices.IndexFunc(b.Steps, func(s facts.Step) bool { return s.Addr == addr })
	}
	return sort.Search(len(b.Steps), func(i int) bool { return b.Steps[i].Addr >= addr })
}

// addNumber reports whether two instructions are the same but for a number. A place in the frame is the compiler's
// choice, and no constant.
func (found *alignment) addNumber(a, b *facts.Body, i int) bool {
	x, y := &a.Steps[i], &b.Steps[i]
	moved := y.Inst
	moved.Imm, moved.Len, moved.Factor = x.Imm, x.Len, x.Factor
	accesses := x.Op == instr.Load || x.Op == instr.Store
	switch {
	case x.Inst != moved || x.Op == instr.Unknown:
		return false
	case isInFrame(a, x) && (x.Imm != y.Imm || !accesses):
		found.Verdict = Worst(found.Verdict, Excused(excuse.OtherRegisters))
	case x.HasConstant && y.HasConstant && x.Constant != y.Constant:
		found.constants = append(found.constants,
			constant{step: i, values: [2]string{number(x.Constant), number(y.Constant)}})
	case x.Imm != y.Imm:
		found.constants = append(found.constants, constant{
			step: i, values: [2]string{number(x.Imm), number(y.Imm)}, isOffset: accesses && x.Base != instr.None,
		})
	default:
		return false
	}
	return true
}

func number(value int64) string { return facts.Number(value, uint64(value)) }

func isInFrame(b *facts.Body, s *facts.Step) bool {
	arch := b.Arch()
	return s.Base == arch.Stack || s.Reg == arch.Stack || s.Base == arch.Frame && !b.Compiler.Optimized
}

func (found *alignment) addReference(a, b *facts.Body, i int) {
	x, y := &a.Steps[i], &b.Steps[i]
	ours, theirs := x.To, y.To
	verdict := referents(ours, theirs)
	size := int(x.Size)
	switch isLoaded := x.Op == instr.Load && ours.Literal != nil && theirs.Literal != nil; {
	case isLoaded:
		if x.Index == instr.None && size <= min(len(ours.Literal), len(theirs.Literal)) &&
			!bytes.Equal(ours.Literal[:size], theirs.Literal[:size]) {
			values := [2]string{loaded(ours.Literal[:size]), loaded(theirs.Literal[:size])}
			found.constants = append(found.constants, constant{step: i, values: values})
		}
		return
	case ours.IsText && theirs.IsText && verdict.IsDifferent():
		if verdict = Excused(excuse.CompilersText); !namesItsSource(a, ours.Text) && !namesItsSource(b, theirs.Text) {
			values := [2]string{ours.String(), theirs.String()}
			found.constants = append(found.constants, constant{step: i, values: values, isText: true})
			return
		}
	case ours.IsCode && theirs.IsCode && isPrivate(ours) && isPrivate(theirs):
		found.private = append(found.private, [2]uint64{ours.Addr, theirs.Addr})
	case x.HasConstant && y.HasConstant && x.Constant != y.Constant:
		found.constants = append(found.constants,
			constant{step: i, values: [2]string{number(x.Constant), number(y.Constant)}})
	}
	// Where a callee has other names in the two images, the comparison of uses must look.
	if verdict.Weight() == 0 && ours.IsCode && ours.SourceName() != "" && theirs.SourceName() != "" &&
		!b.Has(ours.SourceName()) && !a.Has(theirs.SourceName()) && ours.SourceName() != theirs.SourceName() {
		verdict = Differs(Likely, "")
	}
	found.Verdict = Worst(found.Verdict, verdict)
}

func isPrivate(r *facts.Referent) bool {
	return r.Here && r.Offset == 0 && (r.Local || r.Name == "" || !r.Exact)
}

// namesItsSource reports whether a string has the name of one of the files that the body was compiled from.
func namesItsSource(b *facts.Body, text string) bool {
	return b.Written != nil && namesFile(text, b.Written.Source) || ctext.NamesFile(text, b.Compiled) ||
		slices.ContainsFunc(b.Rows, func(row die.Row) bool { return namesFile(text, row.Source) }) ||
		b.Written == nil && (ctext.IsHeader(text) || ctext.IsCompiled(text))
}

func namesFile(text string, file *die.Source) bool {
	return file != nil && ctext.NamesFile(text, file.Path)
}

// excuseConstants drops the numbers that the source did not choose.
func (found *alignment) excuseConstants(a, b *facts.Body) {
	drop := func(by *excuse.Excuse, which func(constant) bool) {
		if kept := slices.DeleteFunc(found.constants, which); len(kept) < len(found.constants) {
			found.constants, found.Verdict = kept, Worst(found.Verdict, Excused(by))
		}
	}
	isNumber := func(c constant) bool { return !c.isText }
	// The length of __FILE__ is often passed beside it.
	if found.Excuse == excuse.CompilersText {
		drop(excuse.CompilersText, isNumber)
	}
	if hasDistances(a) || hasDistances(b) {
		drop(excuse.Distances, isNumber)
	}
	if a.Compiler.Optimized && areReordered(found.constants) {
		drop(excuse.Reordered, func(constant) bool { return true })
	}
	// __LINE__ moves with the definition.
	if a.Written != nil && b.Written != nil && a.Written.Line != b.Written.Line {
		drop(excuse.PerFile, func(c constant) bool {
			x, y := a.Steps[c.step].Constant-int64(a.Written.Line), b.Steps[c.step].Constant-int64(b.Written.Line)
			return a.Steps[c.step].HasConstant && x == y && x >= 0
		})
	}
}

// areReordered reports whether both sides have the same values, in whatever order.
func areReordered(constants []constant) bool {
	counts := map[string]int{}
	for _, c := range constants {
		counts[c.values[0]]++
		counts[c.values[1]]--
	}
	return !slices.ContainsFunc(constants, func(c constant) bool { return counts[c.values[0]] != 0 })
}

// hasDistances reports whether some of a body's numbers may be distances between things that a file lays out
// as it likes: its thread-locals, or the private data that GCC reaches from one anchor.
func hasDistances(b *facts.Body) bool {
	anchored := target.Of(b.File).Anchors && b.File.Traits().WholeSections && !b.Compiler.IsClang()
	return slices.ContainsFunc(b.Steps, func(s facts.Step) bool {
		if s.To == nil {
			return s.Thread && b.File.Linked()
		}
		return s.To.SourceName() == "__tls_get_addr" || anchored && s.Op == instr.Add && (s.To.Local || s.To.Name == "")
	})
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
