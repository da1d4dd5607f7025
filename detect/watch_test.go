package detect_test

import (
	"slices"
	"strings"
	"testing"

	"linkonce/detect"
	"linkonce/internal/testutil"
)

func TestASplitPairOnTheWatchIsFoundAndRepaired(t *testing.T) {
	s := testutil.Enter(t, "watch")
	overruns := func(options detect.Options) (found []detect.Finding) {
		report, err := detect.Scan(t.Context(), options)
		s.Must(err)
		return slices.DeleteFunc(report.Findings, func(f detect.Finding) bool {
			return f.Rule != "async-context-overrun"
		})
	}
	for _, alone := range []bool{false, true} {
		options := detect.Options{Paths: []string{"split"}, NoDiscover: alone}
		found := overruns(options)
		if len(found) != 1 || found[0].Async.ContextSize != 80 || found[0].Async.FrameUsage != 84 ||
			!strings.Contains(found[0].Message, "points to the previous allocation") {
			t.Fatalf("got %+v", found)
		}
		result, err := detect.Repair(t.Context(), options, "mended")
		s.Must(err)
		if options.Paths[0] = "mended"; len(result.Changes) != 1 || len(overruns(options)) > 0 {
			t.Errorf("got %+v", result)
		}
	}
}

func TestCorrectAsyncCodeOnTheWatchIsFollowedToItsEnd(t *testing.T) {
	for _, name := range []string{"zoo-Onone", "zoo-Osize"} {
		options := detect.Options{Paths: []string{testutil.Path("watch", name)}}
		report, err := detect.Scan(t.Context(), options)
		if err != nil || len(report.Findings)+len(report.Problems)+report.Coverage.AsyncPartlyAnalyzed > 0 ||
			report.Coverage.AsyncFunctions != 18 {
			t.Errorf("%s: %+v, %v", name, report, err)
		}
		result, err := detect.SelfTest(t.Context(), options)
		if err != nil || result.Planted < 12 || result.Caught != result.Planted {
			t.Errorf("%s: %+v, %v", name, result, err)
		}
	}
}

func TestAStaleClientOnTheWatchIsFound(t *testing.T) {
	for client, want := range map[string][]string{"OLD.o": {"$s6Domain5PlainV", "$s6Domain5ShapeV"}, "NEW.o": nil} {
		paths := []string{testutil.Path("watch", "Domain.o"), testutil.Path("watch", client)}
		report, err := detect.Scan(t.Context(), detect.Options{Paths: paths})
		if err != nil {
			t.Fatal(err)
		}
		var got []string
		for _, f := range report.Findings {
			got = append(got, f.Names...)
		}
		if !slices.Equal(got, want) || len(report.Coverage.Blind) > 0 {
			t.Errorf("%s: got %q, and %+v", client, got, report.Coverage.Blind)
		}
	}
}
