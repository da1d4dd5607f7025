package filekind

import (
	"bytes"
	"debug/pe"
	"encoding/binary"
	"slices"

	"linkonce/internal/object"
)

var coffMachines = []uint16{
	pe.IMAGE_FILE_MACHINE_I386, pe.IMAGE_FILE_MACHINE_AMD64, pe.IMAGE_FILE_MACHINE_ARMNT, pe.IMAGE_FILE_MACHINE_ARM64,
	0xa641, // ARM64EC
}

// Foreign names the format of an object or an image that is not read, or returns "".
func Foreign(data []byte) string {
	const coffHeaderSize, optionalSizeField, peOffsetField = 20, 16, 0x3c
	le := binary.LittleEndian
	has := func(prefix string) bool { return bytes.HasPrefix(data, []byte(prefix)) }
	switch {
	case has("\x00asm"):
		return "WebAssembly"
	case len(data) < coffHeaderSize:
	case has("\x01\xdf") || has("\x01\xf7") || has("<bigaf>\n"):
		return "XCOFF, the format of AIX"
	case has("\x00\x00\xff\xff"), // an import, an object with very many sections, or one for whole-program optimization
		slices.Contains(coffMachines, le.Uint16(data)) && le.Uint16(data[optionalSizeField:]) == 0:
		return "COFF, the format of Windows objects"
	case has("MZ") && len(data) >= peOffsetField+4:
		signature, _ := object.Slice(data, uint64(le.Uint32(data[peOffsetField:])), 4)
		if string(signature) == "PE\x00\x00" {
			return "PE/COFF, the format of Windows programs"
		}
	}
	return ""
}
