package die

import (
	"slices"
	"strings"
)

// The operations that .debug_macro and .debug_macinfo share, then those of .debug_macro alone.
const (
	macroEnd = iota
	macroDefine
	macroUndef
	macroStartFile
	macroEndFile
	macroDefineStrp
	macroUndefStrp
	macroImport
	macroDefineSup
	macroUndefSup
	macroImportSup
	macroDefineStrx = 0x0b
	macroUndefStrx  = 0x0c
)

// Predefined returns the macros that the compiler and its command line defined, as "NAME value".
// Only -g3 and -fdebug-macro record them.
func (d *Data) Predefined() (macros []string) {
	if len(d.Units) == 0 {
		return nil
	}
	u := d.Units[max(slices.IndexFunc(d.Units, func(u *Unit) bool { return !u.IsType }), 0)]
	for _, kind := range []section{debugMacro, debugMacinfo} {
		for c := (cursor{data: d.section(kind)}); c.more(); {
			macros = u.readMacros(&c, kind == debugMacro, macros)
		}
	}
	return macros
}

func (u *Unit) readMacros(c *cursor, hasHeader bool, macros []string) []string {
	const wideOffsets, hasLineOffset = 1, 2
	offsetSize := 4
	if hasHeader {
		c.take(2) // the version
		flags := c.fixed(1)
		if flags&wideOffsets != 0 {
			offsetSize = 8
		}
		if flags&hasLineOffset != 0 {
			c.take(uint64(offsetSize))
		}
	}
	for op := c.fixed(1); op != macroEnd; op = c.fixed(1) {
		var line uint64
		var text string
		switch op {
		case macroDefine, macroUndef:
			line, text = c.uleb(), c.text()
		case macroDefineStrp, macroUndefStrp:
			line, text = c.uleb(), u.text(strOffset, c.fixed(offsetSize), nil)
		case macroDefineStrx, macroUndefStrx:
			line, text = c.uleb(), u.text(strIndex, c.uleb(), nil)
		case macroDefineSup, macroUndefSup:
			line, text = c.uleb(), u.text(supplementStr, c.fixed(offsetSize), nil)
		case macroStartFile:
			c.uleb()
			c.uleb()
		case macroImport, macroImportSup:
			c.take(uint64(offsetSize))
		case macroEndFile:
		default:
			c.fail()
		}
		if line == 0 && (op == macroDefine || op == macroDefineStrp || op == macroDefineStrx || op == macroDefineSup) {
			macros = append(macros, strings.Clone(text))
		}
	}
	return macros
}
