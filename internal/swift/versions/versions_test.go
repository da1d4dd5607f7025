package versions

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"linkonce/internal/link"
	"linkonce/internal/object"
	"linkonce/internal/swift/conformance"
	"linkonce/internal/swift/mangling"
	"linkonce/internal/testutil"
	"linkonce/internal/work"
	"linkonce/macho"
)

const mac, linux = "versions-swift6.0-arm64-macos", "versions-swift6.0-x86_64-linux"

func staleAmong(t *testing.T, files ...*object.File) Result {
	var parts []Part
	for _, file := range files {
		parts = append(parts, Part{File: file, Clients: []*object.File{file}})
	}
	return Stale(&work.Pool{Context: t.Context()}, parts)
}

func objects(t *testing.T, folder, names string) (files []*object.File) {
	for name := range strings.FieldsSeq(names) {
		file := testutil.File(t, folder, name+".o")
		file.Name = name
		files = append(files, file)
	}
	return files
}

func TestEachTraceShowsAStaleClient(t *testing.T) {
	traces := map[Trace]string{InHelper: "helper", InHolder: "field", InDebugInformation: "debug"}
	for _, folder := range []string{mac, linux} {
		for inputs, want := range map[string]string{
			"Domain Old": "Old/Shape/helper Old/Holder/helper Old/Small/helper Old/Event/helper " +
				"Old/Plain/field",
			"Old New Domain":        "Old/Box<String>/helper Old/Box<A>/helper",
			"OldFast Domain":        "OldFast/Event/helper OldFast/Plain/field OldFast/Plain/debug OldFast/Shape/debug",
			"OldFast NewFast":       "",
			"DomainOld Old New":     "New/Shape/helper",
			"Domain New NewFast":    "",
			"OldFast DomainOld Old": "",
		} {
			r := staleAmong(t, objects(t, folder, inputs)...)
			var got []string
			for _, m := range r.Found {
				got = append(got, fmt.Sprint(m.Stale.File.Name, "/", mangling.TypeName(m.Type), "/",
					traces[m.Stale.Trace]))
				if m.Decided && !strings.HasPrefix(want, m.Stale.File.Name+"/") {
					t.Errorf("%s, %s: %s is blamed", folder, inputs, got[len(got)-1])
				}
			}
			missing := slices.DeleteFunc(strings.Fields(want), func(each string) bool {
				return slices.Contains(got, each)
			})
			if err := errors.Join(r.Errs...); len(missing) > 0 || want == "" && len(got)+len(r.Unknown) > 0 ||
				err != nil {
				t.Errorf("%s, %s: got %q without %q; %d unknown; %v", folder, inputs, got, missing, len(r.Unknown), err)
			}
		}
	}
}

func doubled(kept, lost, user *object.File) ([]*Twice, error) {
	l := &link.Inputs{
		Objects:  []*object.File{kept, user},
		Archives: []*link.Archive{{Name: "libVendor.a", Members: []*object.File{lost, user}}},
	}
	for i := range lost.Symbols {
		if s := &lost.Symbols[i]; s.Binding == object.Global && s.Defined() {
			l.Shadowed = append(l.Shadowed, link.Copy{File: lost, Symbol: s})
		}
	}
	return Doubled(l, func(name string) link.Copy {
		for s := range kept.Named(name) {
			return link.Copy{File: kept, Symbol: s}
		}
		return link.Copy{}
	})
}

func TestEachChangedTypeShowsAnotherVersion(t *testing.T) {
	for _, folder := range []string{mac, linux} {
		files := objects(t, folder, "Domain DomainOld Old")
		found, err := doubled(files[0], files[1], files[2])
		if err != nil || len(found) != 1 {
			t.Fatalf("%s: %v, %v", folder, found, err)
		}
		var got []string
		for _, d := range found[0].Differences {
			_, name := mangling.Subject(d.Lost.Symbol.Name)
			got = append(got, name)
		}
		const want = "Box Event Plain Shape Small Token Holder Account Account.balance"
		if !strings.HasPrefix(strings.Join(got, " "), want) || slices.Contains(got, "Dot") {
			t.Errorf("%s: got %q", folder, got)
		}
	}
}

func TestDamagedMetadataIsAnErrorThatNamesTheFile(t *testing.T) {
	for _, c := range []struct {
		symbol string
		offset uint64
		word   uint32
		cause  string
	}{
		{"$s6Domain5ShapeVWV", 64, 1 << 20, "larger than its stride"},
		{"$s6Domain5ShapeVMF", 12, 1 << 20, "the list of a Swift type's fields"},
		{"$s6Domain5ShapeVMn", 0, 0x5f, "of no known kind"},
		{"$s6Domain8DrawableMp", 16, 1 << 20, "the requirements of a Swift protocol"},
	} {
		files := objects(t, mac, "Domain DomainOld Old")
		for s := range files[0].Named(c.symbol) {
			binary.LittleEndian.PutUint32(files[0].From(s.Addr+c.offset), c.word)
		}
		_, err := doubled(files[0], files[1], files[2])
		err = errors.Join(append(staleAmong(t, files[0], files[2]).Errs, err)...)
		if err == nil || !strings.Contains(err.Error(), "Domain: at offset") ||
			!strings.Contains(err.Error(), c.cause) {
			t.Errorf("%s: %v", c.symbol, err)
		}
	}
}

func FuzzMetadata(f *testing.F) {
	for _, name := range []string{"Domain.o", "Old.o", "OldFast.o", "Euro.o", "conformances"} {
		f.Add(testutil.Bytes(f, mac, name))
	}
	domain, client := testutil.File(f, mac, "DomainOld.o"), testutil.File(f, mac, "New.o")
	f.Fuzz(func(t *testing.T, data []byte) {
		file, err := macho.Parse("fuzzed", data)
		if err != nil {
			return
		}
		_, err = doubled(domain, file, client)
		_, errs := conformance.Conflicts([]*object.File{file},
			func(*object.File, string) (*object.File, uint64) { return nil, 0 })
		errs = append(errs, err)
		for _, r := range []Result{staleAmong(t, file), staleAmong(t, file, client), staleAmong(t, file, domain)} {
			errs = append(errs, r.Errs...)
			for _, m := range r.Found {
				if m.Does[0] == m.Does[1] {
					t.Errorf("both sides have %s", m.Does[0])
				}
			}
		}
		for _, err := range errs {
			if err != nil && !strings.Contains(err.Error(), "fuzzed") {
				t.Errorf("this names no file: %v", err)
			}
		}
	})
}
