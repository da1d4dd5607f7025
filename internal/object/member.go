package object

import "strings"

// SplitMember reads the form "libX.a(y.o)", in which linkers and debug maps name an archive's member.
// For any other name the archive is empty.
func SplitMember(name string) (archive, member string) {
	if at := strings.LastIndexByte(name, '('); at > 0 && strings.HasSuffix(name, ")") {
		return name[:at], name[at+1 : len(name)-1]
	}
	return "", name
}
