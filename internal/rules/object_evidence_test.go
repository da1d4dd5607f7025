package rules

import (
	"slices"
	"testing"
)

const sessionHeader = `struct Session { long state[3]; MORE };
struct Odd { int state[5]; ODD };
extern "C" int open_named(Session *, const char *), open_any(Session *, const char *), open_if(Session *, const char *);
extern "C" int open_never(Session *, const char *);
extern "C" void clear_odd(Odd *);
Session kept();
struct Pool { Session passed(); };
void keep(const void *);
const char *name();
`

const sessionLibrary = `#include "session.h"
#define OPEN(function, failure) int function(Session *s, const char *name) { \
  if (!s || !name) return failure; \
  __builtin_memset(s, 0, sizeof *s); s->state[0] = *name; return 2; }
OPEN(open_named, 0) OPEN(open_any, -1) OPEN(open_if, 0) OPEN(open_never, -2)
void clear_odd(Odd *odd) { *odd = Odd(); }
Session kept() { Session s = {}; s.state[1] = 1; return s; }
Session Pool::passed() { Session s = {}; s.state[2] = 1; return s; }
void keep(const void *) {}
const char *name() { return nullptr; }
`

const sessionClient = `#include "session.h"
int named() { return open_named(new Session, "first"); }
int any() { return open_any(new Session, name()); }
int optional() { return open_if(new Session, name()); }
int refused() { return open_never(new Session, nullptr); }
void odd() { clear_odd(new Odd); }
void variable() { char before[2000]; keep(before); Session s = kept(); char after[2000]; keep(after); keep(&s); }
long temporary(Pool &pool) { char room[2000]; keep(room); return pool.passed().state[0]; }
int main() {}
`

func TestOverrunsBehindNullTestsAndInResults(t *testing.T) {
	for _, compiler := range []string{"g++", "clang++-19", "aarch64-linux-gnu-g++"} {
		t.Run(compiler, func(t *testing.T) {
			s := enterLinux(t)
			s.Write("session.h", sessionHeader)
			s.Write("library.cpp", sessionLibrary)
			s.Write("client.cpp", sessionClient)
			large := []string{"-DMORE=long more[70];", "-DODD=int more[70];"}
			s.Run(compiler+" -O2 -c library.cpp", large...)
			want := []string{"Pool::passed()", "clear_odd", "kept()", "open_any", "open_named"}
			for _, level := range []string{" -O0", " -O2"} {
				s.Run(compiler + level + " -g -DMORE= -DODD= client.cpp library.o -o app")
				if got := overrunNames(t, "app"); !slices.Equal(got, want) {
					t.Errorf("%s: missed %q, and did not expect %q", level, without(want, got), without(got, want))
				}
			}
			s.Run(compiler+" -O2 -g client.cpp library.o -o app", large...)
			if got := overrunNames(t, "app"); len(got) > 0 {
				t.Errorf("the fixed client has %q", got)
			}
		})
	}
}
