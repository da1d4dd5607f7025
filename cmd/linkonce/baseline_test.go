package main

import (
	"os"
	"testing"

	"linkonce/internal/testutil"
)

const known, record = " --baseline known.json", " --baseline known.json --update-baseline"

func TestABaselineExcusesANewBinaryOnlyInPlaceOfAnAbsentOne(t *testing.T) {
	b := newBuild(t)
	faulty := string(testutil.Bytes(t, sleepFolder, "split-stripped"))
	b.Write("out/tests/app", faulty)
	b.scan(statusClean, "out"+record)
	for _, another := range []string{"out/tool", "out/release/app"} {
		b.Write(another, faulty)
		b.scan(statusFindings, "out"+known)
		b.Must(os.Remove(another))
	}
	b.Move("out/tests/app", "out/renamed")
	b.scan(statusClean, "out"+known)
	b.Write("out/tool", faulty)
	b.scan(statusFindings, "out"+known)
}

func TestABaselineIsNotEmptiedForLackOfObjects(t *testing.T) {
	b := newBuild(t).pair()
	b.runAll("gcc -g -DOTHER -c one.c", "gcc -g -c two.c", "gcc one.o two.o -o app")
	b.scan(statusClean, "."+record)
	b.Run("rm one.o two.o")
	b.scan(statusClean, "."+record, "now has 1 finding") // from the binary's own debug information
	b.Run("strip -g app")
	b.scan(statusUnchecked, "."+record, "app: the objects that had findings are gone")
}

// clash links a program whose two libraries disagree about a variable of each name.
func (b build) clash(names ...string) {
	first, second := "", ""
	for _, name := range names {
		first += "int " + name + " = 1; int a_" + name + "(void) { return " + name + "; }\n"
		second += "long " + name + "[8] = {2}; int b_" + name + "(void) { return " + name + "[7]; }\n"
	}
	b.Write("a.c", first)
	b.Write("b.c", second)
	b.Write("main.c", "int main(void) { return 0; }\n")
	b.runAll("gcc -g -fPIC -c a.c b.c main.c", "gcc -shared a.o -o liba.so", "gcc -shared b.o -o libb.so",
		"gcc main.o -Wl,--no-as-needed -L. -la -lb -Wl,-rpath,$ORIGIN -o app")
}

func TestABaselineExcusesOnlyTheNamesThatItHas(t *testing.T) {
	b := newBuild(t)
	b.clash("level", "mode")
	b.scan(statusClean, "."+record)
	b.scan(statusFindings, ". --format json --output report.json")
	for _, baseline := range []string{known, " --baseline report.json"} {
		b.clash("level", "mode", "zone")
		b.scan(statusFindings, "."+baseline)
		b.clash("mode")
		b.scan(statusClean, "."+baseline, "No new findings (1 in the baseline)")
	}
}

// twice links a static library with a global object into two shared ones, and moves the build as a download would.
func (b build) twice() {
	b.Write("title.cpp", "#include <string>\nstd::string title(100, 'x');\n")
	b.Write("main.c", "int main(void) { return 0; }\n")
	const flags = " -g -fPIC -c -fdebug-prefix-map="
	const whole = "g++ -shared -Wl,--whole-archive libtitle.a -Wl,--no-whole-archive -o "
	b.runAll("g++ title.cpp"+flags+absolute(".")+"=/gone", "gcc main.c"+flags+absolute(".")+"=/gone",
		"ar rc libtitle.a title.o", whole+"liba.so", whole+"libb.so",
		"gcc main.o -Wl,--no-as-needed -L. -la -lb -Wl,-rpath,$ORIGIN -o app")
}

func TestABaselineServesABinaryAndItsFolder(t *testing.T) {
	b := newBuild(t)
	b.twice()
	b.scan(statusFindings, ".", "the static library libtitle.a")
	for recorded, scanned := range map[string]string{"app": ".", ".": "app"} {
		b.scan(statusClean, recorded+record)
		b.scan(statusClean, scanned+known, "No new findings")
	}
}
