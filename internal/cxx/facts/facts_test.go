package facts

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"linkonce/elf"
	"linkonce/internal/cxx/ctext"
	"linkonce/internal/object"
	"linkonce/internal/testutil"
	"linkonce/internal/work"
	"linkonce/macho"
)

func TestCompilersSpellingsHaveOneCanonicalForm(t *testing.T) {
	for _, c := range []struct {
		a, b string
		same bool
	}{
		{"Box<long unsigned int, 4>", "Box<unsigned long, 4UL>", true},
		{"Box<const char*, Box<short int> >", "Box<const char *, Box<short>>", true},
		{"Box<long int>", "Box<long long int>", false},
		{"Box<int, long>", "Box<long, int>", false},
		{"Box<unsigned char>", "Box<char>", false},
		{"Box<int>", "Box<>", false},
	} {
		if got := slices.Equal(appendCanonical(nil, c.a), appendCanonical(nil, c.b)); got != c.same {
			t.Errorf("%s and %s: same is %v", c.a, c.b, got)
		}
	}
}

func TestALocalClassIsSuspectedInADeclaredName(t *testing.T) {
	globals := map[string]bool{"std": true, "Item": true}
	for name, want := range map[string]bool{
		"vector<Item, std::allocator<Item> >": false, "array<const unsigned long *, 3UL>": false, "Local": false,
		"vector<Local, std::allocator<Local> >": true, "optional<Local::Nested>": true,
	} {
		if got := mayNameLocal(name, globals); got != want {
			t.Errorf("%s: got %v", name, got)
		}
	}
}

// The quick pass is only quick if the two compilers' hashes agree, so that nothing is decoded in full.
func TestGCCAndClangHashPlainTypesAlike(t *testing.T) {
	clang := debugOf(testutil.File(t, "cxx-mixed", "layout-kinds", "one.o"))
	gcc := debugOf(testutil.File(t, "cxx-units", "layout-kinds", "one.o"))
	if len(clang.Types) < 15 {
		t.Fatalf("only %d types", len(clang.Types))
	}
	for _, want := range clang.Types {
		matches := func(got TypeRef) bool { return got.Key == want.Key && got.Layout == want.Layout }
		if !slices.ContainsFunc(gcc.Types, matches) {
			t.Errorf("GCC has no match for the type at %#x", want.at)
		}
	}
}

// FuzzDebugInfo overwrites part of the debug sections of a real object. Every pass must end, without a panic.
func FuzzDebugInfo(f *testing.F) {
	var objects [][]byte
	for _, path := range []string{
		"cxx-reversed/legal-classes/one.o", "cxx-reversed/legal-classes/two.o", "cxx-macos/layout-kinds/one.o",
		"cxx-macos/storage-sizes/one.o", "cxx-units/layout-kinds/one.o", "cxx-units/layout-kinds/two.o",
		"cxx-wide/debug-field/two.o", "cxx-mixed/legal-private/one.o", "cxx-macos/legal-returned-locals/one.o",
		"cxx-mixed/declared-rooms/one.o", "cxx-mixed/c-declarations/two.o", "cxx-mixed/c-structs/one.o",
	} {
		for at := uint16(0); at < 2000; at += 97 {
			f.Add(uint8(len(objects)), at, []byte{byte(at)}, 3*at, []byte{0xff, 0x7f})
		}
		objects = append(objects, testutil.Bytes(f, path))
	}
	f.Fuzz(func(t *testing.T, which uint8, at uint16, patch []byte, secondAt uint16, second []byte) {
		data := slices.Clone(objects[int(which)%len(objects)])
		parse := macho.Parse
		if elf.Is(data) {
			parse = elf.Parse
		}
		file, err := parse("fuzzed.o", data)
		if err != nil {
			t.Fatal(err)
		}
		overwrite(file, uint64(at), patch)
		overwrite(file, uint64(secondAt), second)
		summary := debugOf(file)
		disputed := map[uint64]bool{}
		var types, externals, holders []Spot
		for _, hash := range summary.Types {
			disputed[hash.Key] = true
			types = append(types, hash.Spot)
		}
		for _, external := range summary.Externals {
			externals = append(externals, external.Spot)
		}
		for _, room := range summary.Rooms {
			holders = append(holders, room.Holder)
		}
		pool, unit, texts := &work.Pool{Context: t.Context()}, OfObject(file), new(ctext.Reader)
		if layouts, _ := Layouts.Read(pool, types, texts.Nesting); len(layouts) != len(summary.Types) {
			t.Errorf("%d layouts for %d types", len(layouts), len(summary.Types))
		}
		unit.Usage(DisputedTypes(maps.Keys(disputed)))
		signatures, _ := Signatures.Read(pool, externals, texts.Nesting)
		for _, signature := range signatures {
			if signature != nil && signature.String() == "" {
				t.Error("a signature has no text")
			}
		}
		Holders.Read(pool, holders, texts.Nesting)
		for _, function := range summary.functions {
			Outlines.Read(pool, []Spot{function.Spot}, nil)
		}
		Dependents.Of(unit)
		libraryTypes.Of(unit)
		variablesOf(file)
		unit.Settings()
	})
}

// overwrite takes a place in the debug sections as if they lay end to end.
func overwrite(file *object.File, at uint64, patch []byte) {
	for i, section := range file.Sections {
		if !strings.HasPrefix(section.Name, ".debug_") {
			continue
		}
		if at < section.Size {
			copy(file.Contents(i)[at:], patch)
			return
		}
		at -= section.Size
	}
}

func TestAMembersSymbolHasTheKeyOfItsClass(t *testing.T) {
	types := debugOf(testutil.File(t, "cxx-mixed", "declared-rooms", "two.o")).Types
	for symbol, want := range map[string]bool{
		"_ZN6MemberC1Ev": true, "_ZNK6Member4sizeEv": true, "_ZN6Member4nameB5cxx11Ev": true,
		"_ZN6MemberIiEC1Ev": false, "_ZN5other6MemberC1Ev": false, "_Z6Memberv": false, "_ZN99Member": false,
	} {
		if got := slices.ContainsFunc(types, func(t TypeRef) bool { return t.Key == OwnerKey(symbol) }); got != want {
			t.Errorf("%s: got %v", symbol, got)
		}
	}
}

func TestOnlyTheUsersCXXCountsAsCXX(t *testing.T) {
	const rust = "_ZN4core3fmt5write17h0123456789abcdefE"
	for _, c := range []struct {
		names []string
		want  bool
	}{
		{[]string{"main", "_Z4drawv"}, true},
		{[]string{"$s3App4mainyyF", "_Z4drawv"}, true},
		{[]string{"main"}, false},
		{[]string{"_ZL14__backtraceRef", "_ZN12_GLOBAL__N_18sectionsE", "$s3App4mainyyF"}, false},
		{[]string{rust, rust + ".llvm.42"}, false},
		{[]string{"_ZN5swift8RefCountD2Ev", "$s3App4mainyyF"}, false},
	} {
		file := &object.File{Kind: object.Executable}
		for _, name := range c.names {
			file.Symbols = append(file.Symbols, object.Symbol{Name: name, Binding: object.Global})
		}
		if got := HasCXXNames(file); got != c.want {
			t.Errorf("%q: got %v", c.names, got)
		}
	}
}

func TestAnObjectIsReadOnceForAllItsLinks(t *testing.T) {
	file := testutil.File(t, "cxx-mixed", "debug-field", "one.o")
	if first := OfObject(file).Debug(); first != OfObject(file).Debug() || len(first.Types) == 0 {
		t.Errorf("got %+v", first)
	}
}
