package track

import (
	"encoding/binary"

	"linkonce/internal/arch/instr"
)

// plainWord is an arm64 instruction that is interpreted straight from its bits. A few forms make up most of
// unoptimized Swift, and decoding them would take longer than what they do.
type plainWord uint32

const isLoad plainWord = 1 << 22

// reg reads a register field in which 31 is the zero register.
func (w plainWord) reg(low uint) instr.Reg { return instr.Reg(w>>low&31 + (w>>low&31+1)>>5) }

func (w plainWord) signed(low, count uint) int64 {
	return int64(int32(w<<(32-low-count)) >> (32 - count))
}

// runPlain interprets up to the first word of another form, and returns the bytes that it took.
// Each case is what decoding and step come to.
func (a *Analyzer) runPlain(s *State, code []byte, pc uint64, calls bool) uint64 {
	done := 0
words:
	for ; done+4 <= len(code); done += 4 {
		w := plainWord(binary.LittleEndian.Uint32(code[done:]))
		base := s.Regs[w>>5&31]
		switch {
		case w&0xff800000 == 0xf9000000, w&0xffa00c00 == 0xf8000000: // ldr, str; ldur, stur
			offset := int64(w >> 10 & 0xfff * WordSize)
			if w>>24&1 == 0 {
				offset = w.signed(12, 9)
			}
			at := base.Plus(offset)
			if a.mayBeFurthest(at, WordSize) {
				a.use(at, WordSize, Access{PC: pc + uint64(done), Write: w&isLoad == 0})
			}
			if w&isLoad != 0 {
				s.set(w.reg(0), a.contents(s, at))
			} else if at.isPointer() {
				a.put(s, at, WordSize, s.Regs[w.reg(0)])
			}
		case w&0xffe0ffe0 == 0xaa0003e0: // mov
			s.set(w.reg(0), s.Regs[w.reg(16)])
		case w&0xffc00000 == 0x91000000: // add
			s.Regs[w&31] = base.Plus(int64(w >> 10 & 0xfff))
		case w&0xffc00000 == 0xd1000000: // sub
			s.Regs[w&31] = base.Plus(-int64(w >> 10 & 0xfff))
		case w>>26 == 0x25 && calls: // bl
			at := pc + uint64(done)
			a.noteRunTo(at)
			a.call(s, Number(int64(at)+w.signed(0, 26)*4), at, 0)
		case w&0x9f000000 == 0x90000000: // adrp
			pages := w.signed(5, 19)<<2 | int64(w>>29&3)
			s.set(w.reg(0), addressZero.Plus(int64(pc+uint64(done))&^0xfff+pages<<12))
		case w&0xfe000000 == 0xa8000000: // ldp, stp
			a.movePair(s, w, pc+uint64(done))
		case w&0xdf800000 == 0x92000000 && s.Regs[w.reg(5)] == Unknown: // and, orr
			s.Regs[w&31] = Unknown
		default:
			break words
		}
	}
	a.Instructions += done / 4
	a.budget -= done / 4
	return uint64(done)
}

func (a *Analyzer) movePair(s *State, w plainWord, pc uint64) {
	const postIndex, preIndex = 1, 3
	first, second, base := s.Regs[w.reg(0)], s.Regs[w.reg(10)], &s.Regs[w>>5&31]
	at := base.Plus(w.signed(15, 7) * WordSize)
	switch w >> 23 & 3 {
	case preIndex:
		*base = at
	case postIndex:
		at, *base = *base, at
	}
	if a.mayBeFurthest(at, 2*WordSize) {
		a.use(at, 2*WordSize, Access{PC: pc, Write: w&isLoad == 0})
	}
	if w&isLoad != 0 {
		s.set(w.reg(0), a.contents(s, at))
		s.set(w.reg(10), a.contents(s, at.Plus(WordSize)))
	} else {
		a.put(s, at.Plus(WordSize), WordSize, second)
		a.put(s, at, WordSize, first)
	}
}
