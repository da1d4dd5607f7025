package main

import (
	"path/filepath"
	"strings"
	"testing"

	"linkonce/internal/testutil"
)

// build is a folder in which a test compiles and scans.
type build struct {
	testutil.Scratch
	t *testing.T
}

func newBuild(t *testing.T, fixtures ...string) build {
	return build{testutil.Enter(t, fixtures...), t}
}

// scan checks a scan's status, and that its output has each of some texts.
func (b build) scan(status int, arguments string, texts ...string) string {
	b.Helper()
	got := invoke(b.t, "", strings.Fields("scan "+arguments)...)
	output := got.stdout + got.stderr
	if got.status != status {
		b.Errorf("scan %s exits %d, want %d:\n%s", arguments, got.status, status, output)
	}
	for _, text := range texts {
		if !strings.Contains(output, text) {
			b.Errorf("scan %s does not say %q:\n%s", arguments, text, output)
		}
	}
	return output
}

func (b build) runAll(commands ...string) {
	b.Helper()
	for _, command := range commands {
		b.Run(command)
	}
}

// pair writes one.c and two.c, which disagree about a struct if only the first gets -DOTHER.
func (b build) pair() build {
	b.Write("point.h", "struct Point {\n#ifdef OTHER\nint id; float x;\n#else\nfloat x; int id;\n#endif\n};\n"+
		"int id_of(struct Point *);\n")
	b.Write("one.c", "#include \"point.h\"\nint id_of(struct Point *p) { return p->id; }\n")
	b.Write("two.c", "#include \"point.h\"\nint main(void) { struct Point p = {0}; return id_of(&p); }\n")
	return b
}

var damages = map[string]func(whole string) string{
	"cut short": func(whole string) string { return whole[:len(whole)/2] },
	"empty":     func(string) string { return "" },
	"zeroed":    func(whole string) string { return strings.Repeat("\x00", len(whole)) },
}

func TestDamageIsNeverAPass(t *testing.T) {
	const ninja = "rule link\n command = gcc $in -o $out\nbuild app: link two.o libone.a\n"
	for name, c := range map[string]struct{ victim, link, list string }{
		"object":                {"one.o", "gcc one.o two.o -o app", ""},
		"object of other name":  {"a.o", "gcc a.o two.o -o app", ""},
		"object, stripped link": {"one.o", "gcc -s one.o two.o -o app", ""},
		"archive":               {"libone.a", "gcc two.o libone.a -o app", ""},
		"listed archive":        {"libone.a", "gcc two.o libone.a -o app", ninja},
		"library":               {"libone.so", "gcc two.o -L. -lone -Wl,-rpath,$ORIGIN -o app", ""},
		"listed executable":     {"app", "gcc two.o libone.a -o app", ninja},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBuild(t).pair()
			b.Run("gcc -g -fPIC -c one.c two.c")
			b.Run("gcc -shared -xc /dev/null -o other.so")
			switch {
			case c.victim == "a.o":
				b.Move("one.o", "a.o")
			case c.victim == "libone.so":
				b.Run("gcc -shared one.o -o libone.so")
			case strings.Contains(c.link, "libone.a"):
				b.runAll("ar rc libone.a one.o", "rm one.o")
			}
			if b.Run(c.link); c.list != "" {
				b.Write("build.ninja", c.list)
			}
			b.scan(statusClean, ".")
			whole := b.Read(c.victim)
			for _, damage := range damages {
				b.Write(c.victim, damage(whole))
				b.scan(statusUnchecked, ".", c.victim+": damaged")
			}
		})
	}
}

func TestAnExecutableThatMakeLeftBroken(t *testing.T) {
	b := newBuild(t).pair()
	b.runAll("gcc -g -c one.c two.c", "gcc one.o two.o -o app", "gcc -shared -xc /dev/null -o other.so")
	whole := b.Read("app")
	for _, remains := range []string{"", whole[:2000]} {
		b.Write("app", remains)
		b.scan(statusUnchecked, ".", "app: damaged")
	}
}

func TestAnArchiveThatEndsBetweenMembers(t *testing.T) {
	for _, format := range []string{"gnu", "bsd"} {
		b := newBuild(t).pair()
		b.runAll("gcc -g -c one.c two.c", "llvm-ar-19 rcs --format="+format+" lib.a two.o one.o")
		whole := b.Read("lib.a")
		const nameToEnd = 58 // of a member's header
		b.Write("lib.a", whole[:strings.LastIndex(whole, "`\n")-nameToEnd])
		b.scan(statusUnchecked, "lib.a", "past the end of the file")
	}
}

func TestDamageInsideAnImage(t *testing.T) {
	for folder, c := range map[string]struct{ file, section, scanned string }{
		"programs/static-twice-gcc-O2": {"libaudio.so", ".dynamic", "app"},
		"objc":                         {"merged.dylib", "__objc_classlist", "merged.dylib"},
	} {
		b := newBuild(t, folder)
		file := testutil.File(t, folder, c.file)
		contents := file.Contents(file.SectionNamed(c.section))
		copy(contents, strings.Repeat("\x7f", len(contents)))
		b.Write(c.file, string(file.Data))
		b.scan(statusUnchecked, c.scanned, c.file+": damaged")
	}
}

func TestAnEncryptedBinaryIsRefused(t *testing.T) {
	const encryptionInfo = 0x2c
	b := newBuild(t)
	plain := testutil.Bytes(t, sleepFolder, "split-stripped")
	b.Write("Shop.app/Shop", string(testutil.WithLoadCommand(plain, "", encryptionInfo, 4096, 4096, 1)))
	b.scan(statusUnchecked, "Shop.app", "Shop.app/Shop: its code is encrypted")
}

func TestDamageThatNothingNeedsIsOnlyListed(t *testing.T) {
	b := newBuild(t).pair()
	b.runAll("gcc -g -c one.c two.c", "gcc one.o two.o -o app")
	for sample, from := range map[string]string{"samples/cut": "app", "samples/one.o": "one.o", "old.o": "one.o"} {
		b.Write(sample, b.Read(from)[:200])
	}
	b.scan(statusClean, "--strict .", "samples/cut", "old.o")
}

func TestStrictWantsWhatAListLeavesOut(t *testing.T) {
	for _, flags := range []string{"-g", "-g0", "-g -Wl,-x", "-g -fsanitize=undefined -static-libubsan"} {
		b := newBuild(t).pair()
		b.runAll("gcc -c one.c two.c "+flags, "gcc one.o two.o -o app "+flags)
		b.scan(statusClean, "--strict app one.o two.o")
		b.scan(statusClean, "app two.o", "No findings, but", "one.c")
		b.scan(statusUnchecked, "--strict app two.o", "one.c")
	}
	newBuild(t, sleepFolder).scan(statusUnchecked, "--strict --no-discover fixed Main-fixed.o", "Pacer-fixed.o")
}

func TestSourcesWithoutCode(t *testing.T) {
	for _, flags := range []string{"-O2", "-O2 -fdata-sections -Wl,--gc-sections", "-fuse-ld=mold"} {
		b := newBuild(t).pair()
		b.Write("neon.c", "#ifdef NEVER\nvoid fast(void) {}\n#endif\n")
		b.Write("id.c", "static char id[] = \"revision 1\";\n")
		b.Write("table.c", "int unused[] = {1, 2};\n")
		b.runAll("gcc -g -c one.c two.c neon.c id.c table.c "+flags,
			"gcc one.o two.o neon.o id.o table.o -o app "+flags)
		b.scan(statusClean, "--strict .", "\nNo findings.\n")
	}
}

func TestStrictAndLinkTimeOptimization(t *testing.T) {
	for compiler, status := range map[string]int{
		"clang-19 -g -flto=thin -ffat-lto-objects -fuse-ld=lld": statusClean,
		"clang-19 -g -flto -fuse-ld=lld":                        statusClean,
		"gcc -g -flto":                                          statusClean,
		"gcc -g -flto -s":                                       statusUnchecked,
		"clang-19 -flto=thin -fuse-ld=lld":                      statusUnchecked,
	} {
		b := newBuild(t).pair()
		b.runAll(compiler+" -O2 -c one.c two.c", compiler+" -O2 one.o two.o -o app")
		b.scan(status, "--strict app one.o two.o")
		b.scan(status, "--strict .")
		b.scan(statusClean, ".")
	}
}

func TestOnlyYourOwnBinaryMustBeOfAKindThatIsRead(t *testing.T) {
	b := newBuild(t).pair()
	b.runAll("gcc -g -c one.c two.c", "gcc one.o two.o -o app")
	const machineField, sparc = 18, "\x2b"
	b.Write("other", b.Read("app")[:machineField]+sparc+b.Read("app")[machineField+1:])
	b.scan(statusClean, "--strict .", "No findings, but")
	b.scan(statusClean, "app other", "No findings, but")
	b.scan(statusUnchecked, "--strict app other", "other: ")
}

func TestALooseObjectLeavesNoMemberOutInSilence(t *testing.T) {
	b := newBuild(t).pair()
	b.Write("extra.c", "int extra(void) { return 1; }\n")
	b.Write("start.c", "int main(void) { return 0; }\n")
	b.runAll("gcc -g -DOTHER -c one.c", "gcc -g -Dmain=run -c two.c", "gcc -g -c extra.c start.c",
		"ar rc libone.a one.o", "ar rc libtwo.a two.o")
	b.scan(statusFindings, "extra.o libone.a libtwo.a", "type-layout-mismatch")
	b.scan(statusClean, "start.o libone.a libtwo.a", "left out 1 member", "No findings, but")
}

func TestAReportReplacesNoDiscoveredInput(t *testing.T) {
	b := newBuild(t).pair()
	b.runAll("gcc -g -c one.c two.c", "gcc one.o two.o -o app")
	inputs := map[string]string{"CMakeFiles/app.dir/link.txt": "gcc @objects.txt -o app", "objects.txt": "one.o two.o"}
	for path, text := range inputs {
		b.Write(path, text)
	}
	for path, text := range inputs {
		if b.scan(statusUnchecked, ". --output "+path, "would replace an input"); b.Read(path) != text {
			t.Errorf("%s was replaced", path)
		}
	}
}

func TestProblemsLeaveRoomForAnnotations(t *testing.T) {
	got := newBuild(t, sleepFolder).scan(statusUnchecked, "--format github split a b c d e f g h i j k")
	if count := strings.Count(got, "::error "); count != 2 {
		t.Errorf("%d annotations:\n%s", count, got)
	}
}

func absolute(path string) string {
	full, _ := filepath.Abs(path)
	return full
}
