package arm64

import (
	"encoding/binary"

	"linkonce/internal/arch/isa"
)

func extensions(code []byte) (usage isa.Usage) {
	for ; len(code) >= 4; code = code[4:] {
		switch word := binary.LittleEndian.Uint32(code); {
		case word>>25&0xf == 2:
			usage.Uses |= isa.SVE
		case word&0x3f208c00 == 0x38200000, // ldadd and its kin
			word&0x3f20fc00 == 0x38208000, // swp
			word&0x3fa07c00 == 0x08a07c00, // cas
			word&0xbfa07c00 == 0x08207c00: // casp
			usage.Uses |= isa.LSE
		case word&0x3fe00000 == 0x08400000: // ldxr, ldaxr
			usage.Shuns |= isa.LSE
		}
	}
	return usage
}

func looksUnoptimized(code []byte) bool {
	const prologueWords, sp, fp = 6, 31, 29
	for at := 0; at+4 <= min(len(code), 4*prologueWords); at += 4 {
		word := binary.LittleEndian.Uint32(code[at:])
		isStore := word&0x3bc00000 == 0x39000000 || word&0x3be00c00 == 0x38000000 // str, stur
		if base := word >> 5 & 31; isStore && word&31 == 0 && (base == sp || base == fp) {
			return true
		}
	}
	return false
}
