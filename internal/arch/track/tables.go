package track

import (
	"encoding/binary"

	"linkonce/internal/arch/instr"
)

// maxTableEntries bounds a table whose end is not found otherwise.
const maxTableEntries = 1 << 14

// jumpTable is the table of a switch. A target is base + entry<<shift.
type jumpTable struct {
	addr, base       uint64
	entrySize, shift uint8
	signed           bool
}

// layout is what a linear pass over a function shows.
type layout struct {
	span
	marks     []mark          // for each byte
	mentioned map[uint64]bool // addresses that the code computes, which include its tables
}

type mark uint8

const (
	startsInstruction mark = iota + 1
	followsCall
	startsBlock // the instruction before does not lead to it
)

func (l *layout) at(addr uint64) mark {
	if addr-l.start >= uint64(len(l.marks)) {
		return 0
	}
	return l.marks[addr-l.start]
}

// jumpThroughTable follows a switch. Code rarely states the length of a table, so it is read until an entry makes
// no sense. One too many does no harm, as it can only add a path to a real block, which weakens what is known there.
func (a *Analyzer) jumpThroughTable() {
	table, entries := a.table, a.image.File.From(a.table.addr)
	layout := a.layoutOfFunction()
	if a.function.contains(table.addr) {
		// Code that ends in a call that does not return must not run on into the table.
		a.carry(table.addr, &a.state).isData = true
	}
	size, followed := int(table.entrySize), false
	for at := 0; at+size <= len(entries) && at < maxTableEntries*size; at += size {
		var raw [8]byte
		copy(raw[8-size:], entries[at:])
		top := binary.LittleEndian.Uint64(raw[:])
		entry := top >> (64 - 8*size)
		if table.signed {
			entry = uint64(int64(top) >> (64 - 8*size))
		}
		target := table.base + entry<<table.shift
		marked := layout.at(target)
		if at > 0 && layout.mentioned[table.addr+uint64(at)] || marked == 0 && target != a.function.end {
			break
		}
		// Any other target is also reached from the instruction before it. But in C, no trap marks a call that never
		// returns.
		if a.budget--; marked == startsBlock || marked == followsCall && a.charter != nil {
			a.flow(target, &a.state)
			followed = true
		}
	}
	if !followed {
		a.Partial(unresolvedJump)
	}
}

func (a *Analyzer) layoutOfFunction() *layout {
	l := a.layouts[a.function.start]
	if l == nil {
		l = a.image.layoutOf(a.function)
		a.layouts[a.function.start] = l
		a.budget -= len(l.marks) / 4
	}
	return l
}

// BlockStarts returns a test for the instructions that the one before does not lead to. It keeps what it decodes.
func (im *Image) BlockStarts() func(addr uint64) bool {
	layouts := map[span]*layout{}
	return func(addr uint64) bool {
		around := im.functionAt(addr)
		if layouts[around] == nil {
			layouts[around] = im.layoutOf(around)
		}
		return layouts[around].at(addr) == startsBlock
	}
}

func (im *Image) layoutOf(function span) *layout {
	l := &layout{function, make([]mark, min(function.end-function.start, 4*maxSteps)), map[uint64]bool{}}
	next := startsBlock
	im.sweep(function, func(pc uint64, in *instr.Inst, mentioned uint64) bool {
		if pc-l.start >= uint64(len(l.marks)) || im.Target.TablesInCode && l.mentioned[pc] {
			return false
		}
		l.marks[pc-l.start] = next
		if in.Op == instr.Add && mentioned != function.start && mentioned != 0 {
			l.mentioned[mentioned] = true
		}
		switch {
		case in.Op == instr.Jump || in.Op >= instr.Return:
			next = startsBlock
		case in.Op == instr.Call:
			next = followsCall
		case in.Op != instr.Other || in.Clobbers != 0: // it is no padding
			next = startsInstruction
		}
		return true
	})
	return l
}
