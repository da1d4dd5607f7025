package facts

import (
	"os"
	"testing"

	"linkonce/elf"
	"linkonce/internal/testutil"
)

func TestTheEndOfALongerStringCountsOnlyIfSomethingPointsThere(t *testing.T) {
	s := testutil.Enter(t)
	s.NeedLinuxCompilers()
	s.Write("host.c", `int puts(const char *);
const char *listed[] = {"flush"};
void run(void) { puts("cannot start"); puts("cannot stop"); puts("stop"); puts("cannot flush"); puts("whole"); }
`)
	s.Run("gcc -O2 -fPIC -shared -o host.so host.c")
	data, _ := os.ReadFile("host.so")
	file, err := elf.Parse("host.so", data)
	if err != nil {
		t.Fatal(err)
	}
	for text, want := range map[string]bool{"whole": true, "stop": true, "flush": true, "start": false, "hole": false} {
		if got := OfObject(file).Spells(text); got != want {
			t.Errorf("%s: got %v", text, got)
		}
	}
}
