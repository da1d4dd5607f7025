package stale

import (
	"bytes"
	"fmt"
	"testing"

	"linkonce/elf"
	"linkonce/internal/object"
	"linkonce/internal/testutil"
	"linkonce/internal/work"
)

// variants returns a stripped program, its object, and a function that gives that object another name and constant.
func variants(t *testing.T) (*Binary, func(name, constant string) *object.File) {
	s := testutil.Enter(t)
	s.NeedLinuxCompilers()
	s.Write("a.c", "int main(int n, char **w) { n ^= 0x5a5a5a5a; "+
		"n = n * n + w[0][0]; n = n * 3 + w[0][1]; n = n * 5 + w[0][2]; return n; }")
	s.Run("gcc -c a.c")
	s.Run("gcc -s a.o -o a")
	parse := func(data []byte) *object.File {
		file, err := elf.Parse("a", data)
		s.Must(err)
		return file
	}
	return Of(parse([]byte(s.Read("a"))), nil, nil), func(name, constant string) *object.File {
		data := bytes.ReplaceAll([]byte(s.Read("a.o")), []byte("ZZZZ"), []byte(constant))
		return parse(bytes.ReplaceAll(data, []byte("main"), []byte(name)))
	}
}

func TestABinaryIsComparedWithFewOfManyBodiesThatLookAlike(t *testing.T) {
	binary, variant := variants(t)
	files := []*object.File{variant("main", "ZZZZ")}
	for i := range 200 {
		files = append(files, variant("main", fmt.Sprintf("%04d", i)))
	}
	probes := ProbesOf(&work.Pool{Context: t.Context()}, files)
	for _, bodies := range probes.byWindow {
		if len(bodies) > fewBodies {
			t.Errorf("%d bodies share a window", len(bodies))
		}
	}
	if found := binary.Among(func() *Probes { return probes }).Bodies(); len(found) != 1 || found[0].Objects[0] != 0 {
		t.Errorf("found %v", found)
	}
}

func TestCodeOfSeveralNamesShowsNoObjectEvenIfOneIsAskedAbout(t *testing.T) {
	binary, variant := variants(t)
	pool := &work.Pool{Context: t.Context()}
	for other, want := range map[string]State{"main": Present, "else": Unverified} {
		files := []*object.File{variant("main", "ZZZZ"), variant(other, "ZZZZ")}
		among := binary.Among(func() *Probes { return ProbesOf(pool, files) })
		if got := among.CheckEach(pool, files[:1])[0]; got.State != want {
			t.Errorf("beside a function %s with the same code: %+v", other, got)
		}
	}
}
