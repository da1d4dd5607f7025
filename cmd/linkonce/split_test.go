package main

import (
	"os"
	"strings"
	"testing"
)

func TestStrictWantsSplitDWARF(t *testing.T) {
	b := newBuild(t).pair()
	b.runAll("gcc -g -gsplit-dwarf -DOTHER -c one.c", "gcc -g -gsplit-dwarf -c two.c", "gcc one.o two.o -o app")
	b.scan(statusClean, ". --baseline known.json --update-baseline", "now has 1 finding")
	known := b.Read("known.json")
	whole := b.Read("one.dwo")
	for _, damage := range damages {
		b.Write("one.dwo", damage(whole))
		b.scan(statusUnchecked, ".", "one.dwo: damaged")
	}
	b.Must(os.Remove("one.dwo"))
	if got := b.scan(statusClean, ". --baseline known.json", "No findings, but"); strings.Contains(got, "Fixed") {
		t.Errorf("called fixed:\n%s", got)
	}
	b.scan(statusUnchecked, "--strict .", "one.dwo")
	if b.scan(statusUnchecked, ". --baseline known.json --update-baseline"); b.Read("known.json") != known {
		t.Error("the baseline was rewritten")
	}
}

func TestAVendorsArchiveNeedsNoSplitDWARF(t *testing.T) {
	b := newBuild(t).pair()
	b.Must(os.Mkdir("vendor", 0o755))
	b.runAll("gcc -g -gsplit-dwarf -c one.c -o vendor/one.o", "ar rc libone.a vendor/one.o", "rm -r vendor",
		"gcc -g -c two.c", "gcc two.o libone.a -o app")
	b.scan(statusClean, "--strict .", "No findings, but")
}
