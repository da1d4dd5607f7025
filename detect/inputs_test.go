package detect_test

import (
	"path/filepath"
	"strings"
	"testing"

	"linkonce/detect"
	"linkonce/internal/testutil"
)

func TestMakeBuildAndDamageThatARuleMeets(t *testing.T) {
	s := testutil.Enter(t, "../src/builds")
	s.Run("make -f Plain.mk")
	scan := func(paths ...string) *detect.Report {
		report, err := detect.Scan(t.Context(), detect.Options{Paths: paths})
		s.Must(err)
		return report
	}
	if found := scan(".").Findings; len(found) != 2 || found[0].Rule != "object-overrun" ||
		found[1].Rule != "type-layout-mismatch" || found[1].Binary != "app" {
		t.Errorf("found %v", found)
	}

	path, _ := filepath.Abs("app.o")
	file := testutil.Built(t, path)
	copy(file.Contents(file.SectionNamed(".debug_info")), "\xf0\xff\xff\x7f")
	s.Write("app.o", string(file.Data))
	for _, paths := range [][]string{{"."}, {"app", "app.o", "libshape.a"}} {
		if problems := scan(paths...).Problems; len(problems) != 1 || !strings.HasPrefix(problems[0], "app.o: ") {
			t.Errorf("%v gives the problems %v", paths, problems)
		}
	}
}
