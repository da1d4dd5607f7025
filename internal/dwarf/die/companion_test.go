package die

import (
	"debug/dwarf"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"linkonce/internal/object"
	"linkonce/internal/testutil"
)

// spell writes out a type with all that it holds, as a consumer would see it.
func spell(d *Data, at Ref, depth int) string {
	var e Entry
	switch {
	case at == 0:
		return "void"
	case !d.Read(at, &e):
		return "lost"
	case e.Has(Signature):
		return spell(d, e.Ref(Signature), depth)
	}
	text := fmt.Sprintf("%s %s %d+%d", e.Tag, e.String(Name), e.Uint(ByteSize), e.Uint(MemberLocation))
	if source := e.Source(DeclFile); source != nil {
		text += fmt.Sprintf(" %s:%d", filepath.Base(source.Path), e.Uint(DeclLine))
	}
	if depth < 8 && e.Has(Type) {
		text += " (" + spell(d, e.Ref(Type), depth+1) + ")"
	}
	for w := e.Walk(); depth < 8 && w.Next(); {
		if tag := w.Tag(); tag == dwarf.TagMember || tag == dwarf.TagFormalParameter || tag == dwarf.TagEnumerator {
			text += " {" + spell(d, w.At, depth+1) + "}"
		}
	}
	return text
}

// view is what a file's debug information says.
type view struct {
	Functions []string
	Structs   []string // those that a compile unit or its imports define, with its language
}

func viewOf(s testutil.Scratch, path string) (v view, err error) {
	s.Helper()
	path, err = filepath.Abs(path)
	s.Must(err)
	parts, err := new(Loader).Load(testutil.Built(s, path))
	for _, d := range parts {
		for _, main := range slices.DeleteFunc(slices.Clone(d.Units), func(u *Unit) bool { return u.IsType }) {
			for _, u := range append(main.Imports(), main) {
				var e Entry
				for w := u.Root.Walk(); w.Step(true) && w.Read(&e); {
					if e.Tag == dwarf.TagSubprogram && e.Has(LowPC) && e.Has(Name) {
						v.Functions = append(v.Functions, spell(d, e.At, 0))
					} else if e.Tag == dwarf.TagStructType && !e.Is(Declaration) {
						v.Structs = append(v.Structs, fmt.Sprint(e.String(Name), u.Language(), u.Compiler().IsClang()))
					}
				}
			}
		}
		s.Must(d.Err())
	}
	slices.Sort(v.Structs)
	v.Structs = slices.Compact(v.Structs)
	return v, err
}

func requireView(s testutil.Scratch, path string, want view) {
	s.Helper()
	got, err := viewOf(s, path)
	if diff := cmp.Diff(want, got); diff != "" || err != nil || len(want.Functions) == 0 {
		s.Errorf("%s: %v (-want +got):\n%s", path, err, diff)
	}
}

// requireLack checks how a companion is missed, when it is replaced by another build's, damaged, and gone.
func requireLack(s testutil.Scratch, path, companion, other string) {
	s.Helper()
	s.Write(companion, s.Read(other))
	_, err := viewOf(s, path)
	if missing, ok := errors.AsType[*object.MissingError](err); !ok ||
		!strings.Contains(missing.Cause, "another build") {
		s.Errorf("a stale %s: %v", companion, err)
	}
	for _, contents := range []string{"", s.Read(other)[:100]} {
		s.Write(companion, contents)
		_, err = viewOf(s, path)
		if damage, ok := errors.AsType[*object.FormatError](err); !ok || !strings.HasSuffix(damage.File, companion) {
			s.Errorf("%s with %d bytes: %v", companion, len(contents), err)
		}
	}
	s.Must(os.Remove(companion))
	_, err = viewOf(s, path)
	missing, ok := errors.AsType[*object.MissingError](err)
	if !ok || filepath.Base(missing.File) != filepath.Base(companion) || missing.NeededBy != filepath.Base(path) {
		s.Errorf("without %s: %v", companion, err)
	}
}

func writeSources(s testutil.Scratch) {
	s.Must(os.CopyFS(".", os.DirFS(testutil.Path("..", "src", "companions"))))
}

func TestModulesAndPrecompiledHeadersReadAsPlainDebugInformation(t *testing.T) {
	for _, target := range []string{"arm64-apple-macos15", "arm64-apple-macos12", "x86_64-linux-gnu"} {
		t.Run(target, func(t *testing.T) {
			s := testutil.Enter(t)
			writeSources(s)
			clang := "clang++-19 -fstandalone-debug -DID=int -target " + target
			s.Run(clang + " -g -c one.cpp -o plain.o")
			want, err := viewOf(s, "plain.o")
			s.Must(err)

			s.Run(clang + " -gmodules -x c++-header kit.h -o kit.pch")
			s.Run(clang + " -gmodules -include-pch kit.pch -c one.cpp -o header.o")
			requireView(s, "header.o", want)

			modules := clang + " -gmodules -fmodules -I. -c one.cpp -fmodules-cache-path="
			s.Must(os.Mkdir("build", 0o777))
			s.Run(modules + "build/cache -o build/module.o")
			s.Run(modules + "other -UID -DID=long -o other.o")
			requireView(s, "build/module.o", want)
			s.Move("build", "moved")
			requireView(s, "moved/module.o", want)
			own, _ := filepath.Glob("moved/cache/*/Base-*.pcm")
			other, _ := filepath.Glob("other/*/Kit-*.pcm")
			requireLack(s, "moved/module.o", own[0], other[0])
			if got, _ := viewOf(s, "moved/module.o"); len(got.Functions) != 1 {
				t.Error("the object's own debug information was given up with the module's")
			}
		})
	}
}

func TestDwzChangesNothingThatIsRead(t *testing.T) {
	for _, flags := range [][2]string{{"-gdwarf-4", ""}, {"-gdwarf-5", "--dwarf-5"}} {
		t.Run(flags[0], func(t *testing.T) {
			s := testutil.Enter(t)
			writeSources(s)
			const shared = "root/usr/lib/debug/.dwz/kit.debug"
			s.Write(shared, "")
			build := func(id, output, supplement string) view {
				s.Run("g++ -shared one.cpp two.cpp -o " + output + " -DID=" + id + " " + flags[0])
				s.Write("twin.so", s.Read(output))
				s.Write("alone.so", s.Read(output))
				before, err := viewOf(s, output)
				s.Must(err)
				s.Run("dwz alone.so")
				s.Run("dwz " + flags[1] + " -M /usr/lib/debug/.dwz/kit.debug twin.so " + output + " -m " + supplement)
				return before
			}
			build("long", "other.so", "other.debug")
			want := build("int", "root/usr/lib/kit.so", shared)
			s.Write("root/usr/lib/kit.debug", s.Read("root/usr/lib/kit.so")) // nearer, and named like the shared file
			requireView(s, "alone.so", want)
			requireView(s, "root/usr/lib/kit.so", want)

			twin, _ := filepath.Abs("twin.so")
			file := testutil.Built(t, twin)
			if spelled := spellFirstFunction(Open(file)); !strings.Contains(spelled, "(lost)") {
				t.Errorf("without the shared file, got %s", spelled)
			}
			file.Sysroot, _ = filepath.Abs("root")
			if spelled := spellFirstFunction(Open(file)); spelled != want.Functions[0] {
				t.Errorf("with a sysroot, got %s", spelled)
			}
			_, id := Open(file).supplementLink()
			byID := "root/usr/lib/debug/.build-id/" + id[:2] + "/" + id[2:] + ".debug"
			s.Move(shared, byID)
			requireView(s, "root/usr/lib/kit.so", want)
			s.Move(byID, shared)
			requireLack(s, "root/usr/lib/kit.so", shared, "other.debug")
		})
	}
}

func spellFirstFunction(d *Data) string {
	for _, u := range d.Units {
		for w := u.Root.Walk(); w.Next(); {
			if w.Has(LowPC) {
				return spell(d, w.At, 0)
			}
		}
	}
	return ""
}

func TestASplitFileThatIsGoneStaleOrDamaged(t *testing.T) {
	s := testutil.Enter(t)
	writeSources(s)
	s.Run("g++ -g -gsplit-dwarf -DID=int -c one.cpp two.cpp")
	requireLack(s, "one.o", "one.dwo", "two.dwo")
}

// FuzzCompanions varies the debug sections of a precompiled header and of dwz's shared file.
func FuzzCompanions(f *testing.F) {
	in := func(name string) *object.File { return testutil.File(f, "companions", name) }
	users, companions := []*object.File{in("module.o"), in("kit.so")}, []*object.File{in("kit.pch"), in("kit.dwz")}
	for which, file := range companions {
		section := file.Sections[file.SectionNamed(".debug_info")]
		f.Add(which == 1, uint64(0), []byte{})
		for at := range section.Size {
			f.Add(which == 1, section.Offset+at, []byte{byte(at * 37)})
		}
	}
	f.Fuzz(func(t *testing.T, shared bool, offset uint64, part []byte) {
		which := map[bool]int{true: 1}[shared]
		user, companion := users[which].WithData(users[which].Data), companions[which]
		user.Path = filepath.Join(t.TempDir(), user.Name)
		testutil.Scratch{TB: t}.Write(filepath.Join(filepath.Dir(user.Path), companion.Name),
			string(testutil.Overlaid(companion.Data, offset, part)))
		parts, err := new(Loader).Load(user)
		if _, gone := errors.AsType[*object.MissingError](err); gone && len(part) == 0 {
			t.Fatal(err)
		}
		if len(parts) == 0 && err == nil {
			t.Fatal("the debug information vanished without an error")
		}
		for _, d := range parts {
			for _, u := range d.Units {
				for w := u.Root.Walk(); w.Step(true); {
					spell(d, w.At, 6)
				}
			}
		}
	})
}
