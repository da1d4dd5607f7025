package load

import (
	"context"
	"encoding/binary"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"linkonce/internal/finding"
	"linkonce/internal/testutil"
	"linkonce/internal/work"
)

const (
	sleep      = "sleep-swift6.0-arm64-macos"
	sleepIntel = "sleep-swift6.0-x86_64-macos"
	sleepELF   = "sleep-swift6.0-x86_64-linux"
	deploy     = "deploy-swift6.3-arm64-macos"
	vendor     = "vendor-swift6.3-arm64-macos"
)

// open takes paths and flags as the command does.
func open(t testing.TB, arguments ...string) *Set {
	var request Request
	for _, argument := range arguments {
		switch flag, value, _ := strings.Cut(argument, "="); flag {
		case "--objects":
			request.ObjectLists = append(request.ObjectLists, value)
		case "--arch":
			request.Arch = value
		case "--no-discover":
			request.NoDiscover = true
		default:
			request.Paths = append(request.Paths, argument)
		}
	}
	set := Open(&work.Pool{Context: context.Background()}, request)
	t.Cleanup(set.Close)
	return set
}

func outline(set *Set) (lines []string) {
	for _, made := range set.Links {
		line := "-"
		if made.Binary != nil {
			line = made.Binary.Name
		}
		if made.Debug != nil {
			line += " with " + made.Debug.Name
		}
		line += ":"
		for _, file := range made.Objects {
			line += " " + file.Name
		}
		lines = append(lines, line+strings.Repeat(" +inner", len(made.Inner)))
	}
	for _, skip := range skippedInputs(set) {
		lines = append(lines, "skipped "+skip.File+": "+skip.Cause)
	}
	for _, problem := range problems(set) {
		lines = append(lines, "problem "+problem.Error())
	}
	return lines
}

func problems(set *Set) []finding.Gap {
	return finding.Select(set.Gaps, func(g *finding.Gap) bool { return g.Effect() == finding.Fails })
}

// skipped returns the other gaps, but for the binaries without objects, which their links show.
func skipped(set *Set) []finding.Gap {
	return finding.Select(set.Gaps, func(g *finding.Gap) bool {
		return g.Effect() != finding.Fails && g.Fault != finding.NoObjects
	})
}

// expect compares the outline of a request with the lines wanted, of which one that ends in "…" is only a start.
func expect(t testing.TB, arguments string, want ...string) {
	t.Helper()
	got := outline(open(t, strings.Fields(arguments)...))
	if !slices.EqualFunc(got, want, func(got, want string) bool {
		start, cut := strings.CutSuffix(want, "…")
		return got == want || cut && strings.HasPrefix(got, start)
	}) {
		t.Errorf("%s gives\n  %s\nwant\n  %s", arguments, strings.Join(got, "\n  "), strings.Join(want, "\n  "))
	}
}

// archiveOf takes names and contents in turn.
func archiveOf(members ...string) string {
	data := "!<arch>\n"
	for member := range slices.Chunk(members, 2) {
		data += fmt.Sprintf("%-48s%-10d`\n", member[0], len(member[1]))
		data += member[1] + strings.Repeat("\n", len(member[1])%2)
	}
	return data
}

func universalOf(intel, arm string) string {
	var header []byte
	for _, word := range []int{0x01000007, 3, 48, len(intel), 0, 0x0100000c, 0, 48 + len(intel), len(arm), 0} {
		header = binary.BigEndian.AppendUint32(header, uint32(word))
	}
	return "\xca\xfe\xba\xbe\x00\x00\x00\x02" + string(header) + intel + arm
}

func TestListsAndDebugMap(t *testing.T) {
	s := testutil.Enter(t, sleep)
	const whole = "split: Pacer.o Second.o Main.o"
	expect(t, "split", whole)
	expect(t, "split Main.o", whole)
	expect(t, "split split --objects=split.objects --objects=split.objects ./split", whole)
	expect(t, "split --no-discover", "split:")
	expect(t, "split Main.o --no-discover", "split: Main.o", "skipped Pacer.o: split has code…", "skipped Second.o…")
	expect(t, "Main.o Pacer.o ./Main.o", "-: Main.o Pacer.o")
	s.Write("copy/Renamed.o", s.Read("Second.o"))
	s.Write("copy/list", "Pacer.o\nRenamed.o\nMain.o\n")
	expect(t, "split --objects=copy/list", "split: Pacer.o Renamed.o Main.o")
	s.Must(os.Remove("Second.o"))
	expect(t, "split --objects=copy/list", "split: Pacer.o Renamed.o Main.o")
	expect(t, "split", "split: Pacer.o Main.o", "skipped Second.o: no such file")
	expect(t, "split --objects=split.objects", "split: Pacer.o Main.o", "problem Second.o: no such file")
	s.Write("empty", "\ufeff\r\n")
	expect(t, "--objects=empty", "problem empty: the list is empty…")
	t.Chdir("copy")
	expect(t, "../one-caller", "../one-caller: Pacer.o Main.o")
}

func TestSeveralBinariesGetTheirOwnObjects(t *testing.T) {
	testutil.Enter(t, sleep)
	expect(t, "--no-discover one-caller split --objects=split.objects",
		"one-caller: Pacer.o Main.o", "split: Pacer.o Second.o Main.o")
	set := open(t, "split", "reversed")
	if set.Links[0].Objects[0] != set.Links[1].Objects[2] {
		t.Error("an object of two links was read twice")
	}
}

func TestPrelinkedObjects(t *testing.T) {
	s := testutil.Enter(t, sleep)
	const inner = "Prelinked.o: Pacer.o Second.o"
	expect(t, "split-prelinked --objects=split-prelinked.objects", "split-prelinked: Prelinked.o Main.o +inner", inner)
	expect(t, "split-prelinked --objects=split-prelinked.objects --no-discover", "split-prelinked: Prelinked.o Main.o")
	expect(t, "split-prelinked", "split-prelinked: Main.o Prelinked.o +inner", inner)
	expect(t, "Prelinked.o", "-: Prelinked.o +inner", inner)
	s.Write("Prelinked.o", s.Read("Prelinked.o")[:999])
	expect(t, "split-prelinked", "split-prelinked: Main.o +inner", "-: Pacer.o Second.o")
	s.Must(os.Remove("Prelinked.o"))
	expect(t, "split-prelinked", "split-prelinked: Main.o +inner", "-: Pacer.o Second.o")

	testutil.Enter(t, deploy)
	expect(t, "per-module --objects=per-module.objects",
		"per-module: App.o Heartbeat-module.o +inner", "Heartbeat-module.o: Heartbeat.o")
}

func TestOnlyLoadedMembersCount(t *testing.T) {
	s := testutil.Enter(t, sleep)
	expect(t, "split-archive", "split-archive: Pacer.o Main.o libSecond.a(Second.o)")
	s.Write("lib.a", archiveOf("x.o", s.Read("Pacer-fixed.o"), "x.o", s.Read("Pacer.o"),
		"y.o", s.Read("Second.o"), "notes", "text"))
	expect(t, "--no-discover one-caller Main.o lib.a", "one-caller: Main.o lib.a(x.o)")
	member := open(t, "--no-discover", "one-caller", "Main.o", "lib.a").Links[0].Objects[1]
	if string(member.Data) != s.Read("Pacer.o") {
		t.Error("of two members with one name, the other was taken")
	}
	expect(t, "--no-discover split Main.o lib.a", "split: Main.o lib.a(x.o) lib.a(y.o)")
	expect(t, "Main.o lib.a", "-: Main.o lib.a(x.o)", "skipped lib.a: left out 2 members…")
	expect(t, "Second.o lib.a", "-: Second.o lib.a(x.o) lib.a(x.o) lib.a(y.o)")
	expect(t, "lib.a", "-: lib.a(x.o) lib.a(x.o) lib.a(y.o)")
	s.Write("forced", "ld Main.o Pacer.o -force_load libSecond.a")
	expect(t, "--objects=forced", "-: Main.o Pacer.o libSecond.a(Second.o)")
	s.Write("sub/thin.a", fmt.Sprintf("!<thin>\n%-48s%-10d`\n../Pacer.o/\n%-48s%-10d`\n", "//", 12, "/0", 1))
	expect(t, "Main.o sub/thin.a", "-: Main.o sub/thin.a(../Pacer.o)")

	testutil.Enter(t, vendor)
	expect(t, "split --objects=split.objects", "split: libAttest.a(Attest.o) Shop.o")
}

func TestUniversalFiles(t *testing.T) {
	s := testutil.Enter(t, sleep)
	both := func(name string, wrap func(string) string) string {
		return universalOf(wrap(string(testutil.Bytes(t, sleepIntel, name))), wrap(s.Read(name)))
	}
	s.Write("app", both("split", func(data string) string { return data }))
	s.Write("Kit.framework/Kit", both("Pacer.o", func(data string) string { return archiveOf("p.o", data) }))
	s.Write("intel.o", string(testutil.Bytes(t, sleepIntel, "Main.o")))
	const unlisted = "skipped Second.o: app has code…"
	const all = "--no-discover app Main.o intel.o Kit.framework/Kit"
	expect(t, all, "app: intel.o Kit.framework/Kit(p.o)", "app: Main.o Kit.framework/Kit(p.o)", unlisted)
	expect(t, all+" --arch=aarch64", "app: Main.o Kit.framework/Kit(p.o)", unlisted)
	expect(t, "app --arch=arm64e", "problem app: has no code for arm64e, only for x86_64 and arm64")
	expect(t, "Kit.framework", "-: Kit.framework/Kit(p.o)", "-: Kit.framework/Kit(p.o)")
	expect(t, "Main.o intel.o", "-: Main.o", "-: intel.o")
	expect(t, "--no-discover split intel.o", "split:",
		"problem intel.o: not part of split: it is for another architecture…")
	s.Write("cut", s.Read("app")[:len(s.Read("app"))-9])
	expect(t, "--no-discover cut", "cut:", "problem cut: damaged at offset 0x…")
}

func TestOtherFormatsAreNamed(t *testing.T) {
	for target, want := range map[string]string{
		"x86_64-pc-windows-msvc": "format: COFF", "aarch64-pc-windows-msvc": "format: COFF",
		"wasm32": "format: WebAssembly", "powerpc64-ibm-aix": "format: XCOFF",
		"s390x-linux-gnu": "architecture s390, in big-endian ELF", "armv7k-apple-watchos4": "architecture arm",
	} {
		s := testutil.Enter(t, sleepELF)
		s.Write("one.c", "int one(void) { return 1; }")
		s.Run("clang-19 -w -c one.c -o one.obj -target " + target)
		s.Run("llvm-ar-19 rc lib.a one.obj")
		expect(t, "split Pacer.o one.obj lib.a", "split: Pacer.o", "skipped one.obj: unsupported "+want+"…",
			"skipped lib.a…")
	}
}

func TestWhatCannotBeChecked(t *testing.T) {
	s := testutil.Enter(t, sleepELF)
	s.Write("lto.o", "BC\xc0\xde....")
	s.Write("s390.o", s.Read("Main.o")[:18]+"\x16"+s.Read("Main.o")[19:])
	s.Write("cut.o", s.Read("Main.o")[:999])
	s.Write("notes", "text")
	expect(t, "split Pacer.o lto.o s390.o cut.o notes", "split: Pacer.o", "skipped lto.o: LTO bitcode…",
		"skipped s390.o: unsupported architecture s390…", "problem cut.o: damaged at offset 0x…",
		"problem notes: damaged at offset 0x0: not a Mach-O or ELF…")
	expect(t, "lto.o", "skipped lto.o: LTO…", "problem lto.o: nothing to scan…")
	s.Write("folder/loose.o", s.Read("Main.o"))
	expect(t, "folder", "skipped folder/loose.o: in none of the links…", "problem folder: nothing to scan…")
	nested := s.Read("Main.o")
	for range maxNesting + 1 {
		nested = archiveOf("n", nested)
	}
	s.Write("deep.a", nested)
	expect(t, "deep.a", "problem deep.a(n)(n)(n)(n)(n)(n)(n)(n): archives are nested more than 8 deep")
}

func TestObjectsOfAnotherBuild(t *testing.T) {
	s := testutil.Enter(t, sleep)
	expect(t, "split Pacer-fixed.o Second.o Main.o", "split: Second.o Main.o",
		"problem Pacer-fixed.o: stale or from another build…")
	s.Write("Shop.o", string(testutil.Bytes(t, deploy, "Heartbeat.o")))
	expect(t, "split Shop.o", "split: Pacer.o Second.o Main.o",
		"problem Shop.o: stale or from another build: split lacks…")
	expect(t, "split-stripped --objects=split.objects", "split-stripped: Pacer.o Second.o Main.o")
	expect(t, "split-stripped Shop.o", "split-stripped:", "problem Shop.o: not part of split-stripped…")
	s.Move("Pacer-fixed.o", "Pacer.o")
	expect(t, "split", "split: Second.o Main.o", "skipped Pacer.o: stale or from another build…")
}

func TestFileThatShrinks(t *testing.T) {
	s := testutil.Enter(t, sleepELF)
	set := open(t, "split")
	s.Must(os.Truncate("split", 0))
	data := set.Links[0].Binary.Data
	fault := work.Guard(func() { t.Errorf("read %d past the end", data[len(data)-1]) })
	if fault == nil || !strings.HasPrefix(set.Explain(fault).Error(), "split: at offset") {
		t.Fatalf("the fault is %v", fault)
	}
}

// FuzzOpen puts the bytes in the place of an object, an archive and a binary of a real link.
func FuzzOpen(f *testing.F) {
	second := string(testutil.Bytes(f, sleepELF, "Second.o"))
	f.Add([]byte(second))
	f.Add([]byte(universalOf(archiveOf("a.o", second), "BC\xc0\xde")))
	f.Add(testutil.Bytes(f, sleepELF, "split-stripped"))
	f.Add(testutil.Bytes(f, sleep, "libSecond.a"))
	f.Add(testutil.Bytes(f, sleep, "Second.o"))
	path := f.TempDir() + "/input"
	f.Fuzz(func(t *testing.T, data []byte) {
		// A thin archive could name any file on this machine.
		testutil.Scratch{TB: t}.Write(path, strings.ReplaceAll(string(data), "!<thin>", "!<arch>"))
		for _, other := range []string{
			testutil.Path(sleepELF, "reversed"), testutil.Path(sleepELF, "split-stripped"),
			testutil.Path(sleepELF, "Main.o"), testutil.Path(sleep, "split"), testutil.Path(sleep, "split-stripped"),
		} {
			if set := open(t, "--no-discover", other, path); len(set.Links) == 0 {
				t.Fatalf("%s was not scanned: %v", other, problems(set))
			}
		}
	})
}
