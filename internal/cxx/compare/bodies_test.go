package compare

import (
	"testing"

	"linkonce/internal/cxx/ctext"
	"linkonce/internal/cxx/facts"
	"linkonce/internal/testutil"
	"linkonce/internal/work"
)

func sideOf(t *testing.T, symbol string, withLines bool, path ...string) Side {
	t.Helper()
	unit := facts.OfObject(testutil.File(t, path...))
	c := facts.Copy{Unit: unit, Symbol: unit.Definition(symbol)}
	outlines := make([]*facts.Outline, 1)
	if withLines {
		outlines, _ = facts.Outlines.Read(&work.Pool{Context: t.Context()}, []facts.Spot{c.Described().Spot}, nil)
	}
	body, err := c.Body(outlines[0])
	if err != nil {
		t.Fatal(err)
	}
	return Side{Body: body}
}

func TestBodies(t *testing.T) {
	with := Context{Texts: new(ctext.Reader), Callee: func(*facts.Unit, string) *facts.Body { return nil }}
	for _, c := range []struct {
		built, symbol, other string
		withLines            bool
		want, does           string
	}{
		{"cxx-gcc", "_Z4fitsi", "one.o", true, "same", ""},
		{"cxx-gcc", "_Z4fitsi", "two.o", true, "proven", "has the constant 31"},
		{"cxx-gcc", "_Z4fitsi", "two.o", false, "proven", "has the constant 31"},
		{"cxx-gcc", "_Z4roomi", "two.o", true, "proven", "calls complain(char const*)"},
		{"cxx-gcc", "_Z7flavourv", "two.o", true, "proven", `has the constant "careful"`},
		{"cxx-aarch64", "_Z4fitsi", "two.o", false, "proven", "has the constant 32"},
	} {
		a := sideOf(t, c.symbol, c.withLines, c.built, "body-macros", "one.o")
		b := sideOf(t, c.symbol, c.withLines, c.built, "body-macros", c.other)
		forth, back := Bodies(a, b, with), Bodies(b, a, with)
		if show(forth.Verdict) != c.want || forth.Verdict != back.Verdict || forth.Cause != back.Cause ||
			c.does != "" && (forth.Does[0] != c.does && forth.Does[1] != c.does || forth.Does[0] != back.Does[1]) {
			t.Errorf("%+v: got %s %q, and in the other order %s %q", c, show(forth.Verdict), forth.Does,
				show(back.Verdict), back.Does)
		}
	}
}

func TestCodeThatIsNotDecodedIsUnknown(t *testing.T) {
	a, b := sideOf(t, "_Z4fitsi", false, "cxx-gcc", "body-macros", "one.o"),
		sideOf(t, "_Z4fitsi", false, "cxx-gcc", "body-macros", "two.o")
	a.Steps, b.Steps = make([]facts.Step, 1), make([]facts.Step, 1)
	a.Steps[0].Bytes, b.Steps[0].Bytes = []byte{1}, []byte{2}
	if d := Bodies(a, b, Context{}); d.Outcome != Unknown || d.Why == "" {
		t.Errorf("%+v", d)
	}
}

func TestAStringIsOnlyExcusedIfItHasTheWholeNameOfTheFile(t *testing.T) {
	body := &facts.Body{Outline: &facts.Outline{Compiled: "src/log.cpp"}, Written: &facts.Definition{}}
	if !namesItsSource(body, "../log.cpp:7") || namesItsSource(body, "catalog.cpp") {
		t.Error("log.cpp is not told from catalog.cpp")
	}
}
