package die

import (
	"debug/dwarf"
	"debug/elf"
	"path/filepath"
	"slices"
	"testing"

	"linkonce/internal/testutil"
)

// lines returns the line of each row of the first unit, with its distance from the start of its function.
func lines(d *Data) (rows [][2]uint64) {
	for _, row := range d.Units[0].Rows() {
		rows = append(rows, [2]uint64{row.Low - d.file.Covering(row.Low).Addr, uint64(row.Line)})
	}
	return rows
}

// The oracle is given the libraries, since it does not apply all of RISC-V's relocations.
func TestOtherProcessorsAgreeWithTheStandardLibrary(t *testing.T) {
	paths, _ := filepath.Glob(testutil.Path("processors", "*", "plain.so"))
	for _, path := range paths {
		library, compiled := Open(testutil.Built(t, path)), Open(testutil.Built(t, filepath.Dir(path)+"/shapes.o"))
		for _, d := range []*Data{library, compiled} {
			var got []seen
			var e Entry
			functions := 0
			for w := d.Units[0].Root.Walk(); w.Step(true) && w.Read(&e); {
				got = append(got, seen{e.At, e.Tag, e.String(Name), e.Uint(ByteSize), e.Uint(DeclLine)})
				if code := e.Code(); e.Tag == dwarf.TagSubprogram && len(code) > 0 {
					s := d.file.Covering(code[0].Low)
					if functions++; code[0] != (Range{s.Addr, s.Addr + s.Size}) ||
						Holding(d.Units[0].Root.Code(), s.Addr+s.Size-1) < 0 {
						t.Errorf("%s: %+v has the code %v", d.file.Path, s, code)
					}
				}
			}
			if !slices.Equal(got, oracle(t, path)) || functions != 2 || d.Err() != nil {
				t.Errorf("%s: the entries differ, of which %d are functions: %v", d.file.Path, functions, d.Err())
			}
		}
		if got := lines(library); !slices.Equal(got, oracleLines(t, path, library)) || len(got) == 0 {
			t.Errorf("%s: got the lines %v", path, got)
		}
		// A linker may shorten the code, so that only the lines themselves stay.
		if !slices.EqualFunc(lines(compiled), lines(library), func(a, b [2]uint64) bool {
			return a[1] == b[1] && a[0] >= b[0] && a[0] <= b[0]+16
		}) {
			t.Errorf("%s: the object has the lines %v, and the library %v", path, lines(compiled), lines(library))
		}
	}
	if len(paths) == 0 {
		t.Fatal("no fixtures")
	}
}

func oracleLines(t *testing.T, path string, d *Data) (rows [][2]uint64) {
	s := testutil.Scratch{TB: t}
	file, err := elf.Open(path)
	s.Must(err)
	defer func() { _ = file.Close() }()
	data, err := file.DWARF()
	s.Must(err)
	unit, err := data.Reader().Next()
	s.Must(err)
	reader, err := data.LineReader(unit)
	s.Must(err)
	last := dwarf.LineEntry{EndSequence: true}
	for next := last; reader.Next(&next) == nil; last = next {
		if !last.EndSequence && last.Address < next.Address {
			rows = append(rows, [2]uint64{last.Address - d.file.Covering(last.Address).Addr, uint64(last.Line)})
		}
	}
	return rows
}
