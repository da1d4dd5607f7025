package rules

import (
	"strings"
	"testing"

	"linkonce/internal/run"
)

// reasonsOf returns why some files were not checked in full.
func reasonsOf(t *testing.T, paths string) (reasons string) {
	report, err := run.Scan(t.Context(), run.Options{Paths: strings.Fields(paths)}, All)
	if err != nil {
		t.Fatal(err)
	}
	for _, each := range report.Coverage.NotChecked {
		reasons += each.Reason + "\n"
	}
	return reasons
}

func TestAClassThatClangLeavesOutIsCounted(t *testing.T) {
	const header = changed + "struct Door { Door(); IF(virtual int lock();,) virtual int open(); int number(); };\n" +
		"Door *front(); extern Door *back;\n"
	const compile = "clang++-19 -g -fstandalone-debug -grecord-command-line -fPIC -c "
	s := enterLinux(t)
	s.Write("door.cpp", header+"Door::Door() {} int Door::lock() { return 1; } int Door::open() { return 2; }\n"+
		"int Door::number() { return 2; } Door *front() { return new Door; } Door *back = front();")
	s.Run(compile + "-DNEW door.cpp")
	s.Run("clang++-19 -shared door.o -o libdoor.so")
	for use, depends := range map[string]bool{
		"front()->open()": true, "back->open()": true, "front()->number()": false,
	} {
		s.Write("main.cpp", header+"int main() { return "+use+" != 2; }")
		build := func(flags string) {
			s.Run(compile + "main.cpp " + flags)
			s.Run("clang++-19 -Wl,-rpath,$ORIGIN main.o libdoor.so -o app")
		}
		for _, paths := range []string{"main.o door.o", "app main.o libdoor.so"} {
			build("")
			if runs("./app") == depends {
				t.Errorf("%s: the program does not behave as the case says", use)
			}
			_, advice, counted := strings.Cut(reasonsOf(t, paths), "no variable has; compile with ")
			if counted != depends {
				t.Errorf("%s, in %s: got %q", use, paths, reasonsOf(t, paths))
			} else if counted {
				build(advice)
				wantOne(t, vtableMismatch, paths, "error Door")
			}
		}
	}
}
