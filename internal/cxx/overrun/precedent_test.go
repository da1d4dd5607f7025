package overrun

import (
	"slices"
	"testing"

	"linkonce/internal/link"
	"linkonce/internal/object"
	"linkonce/internal/testutil"
	"linkonce/internal/work"
)

const commonSource = `
#include <stdlib.h>
extern long table[];
void fill(long *);
__attribute__((weak)) void hook(long *p) { p[0] = 0; }
static void pass(long *p) { fill(p); }
static void clear(long *p) { p[3] = 0; }
void byCall(void) { pass(malloc(16)); }
void byHook(void) { hook(malloc(16)); }
void byTable(void) { clear(table); }
void apart(void) { clear(malloc(32)); }
#ifdef FAULTY
void always(void) { clear(malloc(8)); }
#endif
`

func TestAFunctionFromNoKnownObjectIsFollowedInEachLink(t *testing.T) {
	s := testutil.Enter(t)
	s.NeedLinuxCompilers()
	s.Write("common.c", commonSource)
	s.Write("main.c", "long table[4]; int main(void) {}")
	s.Write("unlisted.c", "void fill(long *p) { p[LAST] = 0; }")
	s.Run("gcc -c common.c main.c")
	pool := &work.Pool{Context: t.Context()}
	objects := []*object.File{built(t, "main.o"), built(t, "common.o")}
	for overruns, last := range []string{"1", "2"} {
		s.Run("gcc main.o common.o unlisted.c -DLAST=" + last + " -o app" + last)
		made := &link.Inputs{Binary: built(t, "app"+last), Objects: objects}
		got := Check(pool, Client{Binary: made.Binary, Link: link.Index(pool, made), Shares: true}).Overruns
		if len(got) != overruns {
			t.Errorf("with element %s: got %q", last, listed(got))
		}
	}
}

func TestAPrecedentChangesNoResult(t *testing.T) {
	const sound = "long table[4]; void fill(long *p) { p[1] = 0; }"
	programs := map[string]struct {
		source   string
		overruns int
	}{
		"sound":    {sound, 0},
		"callee":   {"long table[4]; void fill(long *p) { p[2] = 0; }", 1},
		"variable": {"long table[2]; void fill(long *p) { p[1] = 0; }", 1},
		"replaced": {sound + "void hook(long *p) { p[5] = 0; }", 1},
		"weak":     {sound + "__attribute__((weak)) void hook(long *p) { p[5] = 0; }", 1},
	}
	s := testutil.Enter(t)
	s.NeedLinuxCompilers()
	s.Write("common.c", commonSource)
	for always, macro := range []string{"-UFAULTY", "-DFAULTY"} {
		s.Run("gcc -c common.c " + macro)
		for name, each := range programs {
			s.Write(name+".c", each.source+"int main(void) {}")
			s.Run("gcc -c " + name + ".c")
			s.Run("gcc " + name + ".o common.o -o " + name)
		}
		for first := range programs {
			for second, each := range programs {
				pool, common := &work.Pool{Context: t.Context()}, built(t, "common.o")
				clientFor := func(name string, shares bool) Client {
					made := &link.Inputs{Binary: built(t, name), Objects: []*object.File{built(t, name+".o"), common}}
					return Client{Binary: made.Binary, Link: link.Index(pool, made), Shares: shares}
				}
				Check(pool, clientFor(first, true))
				client := clientFor(second, true)
				all := newSurvey(pool, client, newSources(client))
				inherited := all.inherit(all.findPrecedent(), all.functionKeys())
				if (first == "variable") == (second == "variable") &&
					!slices.ContainsFunc(inherited, func(a Allocation) bool { return a.Function == "apart" }) {
					t.Errorf("%s after %s: a function that leads to no change is followed again", second, first)
				}
				got, want := Check(pool, client), Check(pool, clientFor(second, false))
				if len(want.Overruns) != each.overruns+always || !slices.Equal(got.Allocations, want.Allocations) ||
					!slices.Equal(listed(got.Overruns), listed(want.Overruns)) {
					t.Errorf("%s after %s: got %q and %v, want %q and %v", second, first, listed(got.Overruns),
						got.Allocations, listed(want.Overruns), want.Allocations)
				}
			}
		}
	}
}
