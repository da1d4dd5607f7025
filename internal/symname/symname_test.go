package symname

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"linkonce/internal/swift/mangling"
	"linkonce/internal/testutil"
	"linkonce/internal/work"
)

const (
	napClosure = "$s5PacerAAC3napAByxGySdYaYbKc_tcfcfA_ySdYaYbKcfU_"
	napName    = "closure #1 in default argument 0 of Pacer.init(nap:)"
	sleepFor   = "$ss5ClockPsE5sleep3for9tolerancey8DurationQz_AGSgtYaKFs010ContinuousA0V_Tg5"
	taskThunk  = "$sxIeAgHr_xs5Error_pIegHrzo_s8SendableRzs5NeverORs_r0_lTRSi_TG5"
	taskName   = "specialized thunk for @escaping @isolated(any) @callee_guaranteed @async () -> (@out A)"
)

var samples = []struct {
	name, readable      string
	inDefault, standard bool
}{
	{napClosure, napName, true, false},
	{napClosure + "Tu", "async function pointer to " + napName, true, false},
	{napClosure + "TQ0_", napName, true, false},
	{napClosure + "TA", "partial apply for " + napName, true, true},
	{"$s5PacerAAC3napAByxGySdYaYbKc_tcfC", "Pacer.__allocating_init(nap:)", false, false},
	{sleepFor, "specialized Clock.sleep(for:tolerance:)", false, true},
	{taskThunk, taskName, false, true},
	{taskThunk + "TA.13Tu", "async function pointer to partial apply for " + taskName, false, true},
	{"$sScTss5NeverORs_rlE5valuexvg", "Task<>.value.getter", false, true},
	{"$s3AppAAV5$mainyyYaKFZTf4d_n", "specialized static App.$main()", false, false},
	{"$sSa9removeAll15keepingCapacityySb_tFfA_Si_Tg5",
		"specialized default argument 0 of Array.removeAll(keepingCapacity:)", true, true},
	{"$sSS3AppE4trimSSyF", "String.trim()", false, false}, // the user's extension of a standard type
	{"$s3App9ImageListV04loadB0yySi_SStF", "ImageList.loadImage(_:_:)", false, false},
	{"$s3App3BoxVyS2icig", "Box.subscript.getter", false, false},
	{"$s3App3BoxV2eeoiySbAC_ACtFZ", "static Box.== infix(_:_:)", false, false},
	{"$s3App3runyyF4stepL_yyF", "step #1 () in run()", false, false},
	{"$s3App3BoxVSHAASH9hashValueSivgTW",
		"protocol witness for Hashable.hashValue.getter in conformance Box", false, true},
	{"$s3App0012vergenza_JFayyF", "vergüenza()", false, false},
	// The operator's letters inside an identifier, and a whole name inside a specialization's operand.
	{"$s3App6halfA_yyF", "halfA_()", false, false},
	{"$s3App3runyyyyXEF20$s3App1fyySiFfA_yfU_Tf1c_n", "specialized run(_:)", false, false},
	{"$s3App6Widget??5paint", "App.Widget.paint", false, false},
	{"$s", "$s", false, false},
	{"_ZN5shape4areaEi", "shape::area(int)", false, false},
	{"_RNvCs1234_5crate3run", "crate::run", false, false},
	{"_RC0", "_RC0", false, false}, // demangles to nothing
	{"$s3App3BoxV4ItemVySi_GN", "type metadata for Box<Int>.Item", false, false},
	{"main", "main", false, false},
}

func TestSamples(t *testing.T) {
	for _, s := range samples {
		if got := Readable(s.name); got != s.readable {
			t.Errorf("Readable(%s) = %q, want %q", s.name, got, s.readable)
		}
		if got := mangling.InDefaultArgument(s.name); got != s.inDefault {
			t.Errorf("InDefaultArgument(%s) = %v", s.name, got)
		}
		if got := mangling.FromStandardLibrary(s.name); got != s.standard {
			t.Errorf("FromStandardLibrary(%s) = %v", s.name, got)
		}
	}
}

func TestWholeFunction(t *testing.T) {
	for suffix, isPart := range map[string]bool{
		"TQ0_": true, "TY12_": true, "TY1_.7": true,
		"": false, "Tu": false, "TQ_": false, "TQ0": false, "TA.13": false, "TW0_": false, "TQ0_Tm": false,
	} {
		want := sleepFor + suffix
		if isPart {
			want = sleepFor
		}
		if got := mangling.WholeFunction(sleepFor + suffix); got != want {
			t.Errorf("with %q: got %s", suffix, got)
		}
	}
}

func TestIsSwift(t *testing.T) {
	for name, want := range map[string]bool{
		napClosure: true, "$S3App1fyyF": true, "$e3App1fyyF": true, "_T03App1fyyF": true,
		"symbolic _____ 3App3BoxV":               true,
		"associated conformance 3App3BoxVSHAASQ": true, "get_witness_table 3App": true, "__swift_memcpy8_8": true,
		"_swift_FORCE_LOAD_$_swiftDarwin": true, "OBJC_CLASS_$__TtC3App4View": true, "got.$sSHMp": true,
		"": false, "$x": false, "$d.1": false, "main": false, "_ZN5swift3runEv": false, "symbolic": false,
		"swift_mode": false, "get_value": false, "OBJC_CLASS_$_NSView": false,
	} {
		if IsSwift(name) != want {
			t.Errorf("IsSwift(%q) = %v", name, !want)
		}
	}
}

func TestRepetitionIsBounded(t *testing.T) {
	doubling := "$s1a1bVSg" // each step is an optional pair of the type before it
	for letter := 'D'; letter < 'R'; letter++ {
		doubling += fmt.Sprintf("_A%ctSg", letter)
	}
	for _, name := range []string{doubling + "N", "$sS999999999999iN", "$s1a" + strings.Repeat("1bV", 1e5) + "N"} {
		if got := Readable(name); len(got) > 1024 {
			t.Errorf("a name of %d bytes became %d", len(name), len(got))
		}
	}
	if got := Readable(doubling + "N"); !strings.HasPrefix(got, "type metadata for (((") {
		t.Errorf("the doubling name was not parsed: %s", got)
	}
}

func TestReadableAll(t *testing.T) {
	names := []string{napClosure, "_ZN5shape4areaEi", "$s1a\nb", napClosure, taskThunk + "TA.13"}
	for _, c := range []struct{ why, script, want string }{
		{"the tool answers", `while read -r name; do echo "$1 $name"; done`, "--simplified " + napClosure},
		{"it does not know the name", `while read -r name; do echo "$name"; done`, napName},
		{"it fails", `echo a; echo b; exit 1`, napName},
		{"it loses a line", `echo a`, napName},
		{"it hangs", `while :; do :; done`, napName},
	} {
		folder, limit := t.TempDir(), time.Minute
		tool := filepath.Join(folder, "swift-demangle")
		if err := os.WriteFile(tool, []byte("#!/bin/sh\n"+c.script), 0o755); err != nil {
			t.Fatal(err)
		}
		t.Setenv("PATH", folder)
		if c.why == "it hangs" {
			limit = 50 * time.Millisecond
		}
		ctx, cancel := context.WithTimeout(t.Context(), limit)
		got := readableAll(ctx, &work.Pool{Context: t.Context()}, names)
		cancel()
		if len(got) != len(names) || got[0] != c.want || got[3] != c.want || got[1] != "shape::area(int)" ||
			strings.Contains(got[4], ".13") {
			t.Errorf("%s: got %q", c.why, got)
		}
	}
}

func TestAgreesWithSwiftDemangle(t *testing.T) {
	wrapper := os.Getenv("LINKONCE_SWIFT")
	if wrapper == "" {
		t.Skip("LINKONCE_SWIFT is not set; see fixtures/README.md")
	}
	var names []string
	isAsync := regexp.MustCompile(`^\$s[^.]*(Tu|T[QY]\d*_)$`)
	for _, level := range []string{"Onone", "O", "Osize"} {
		for _, s := range testutil.File(t, "zoo-swift6.0-arm64-macos", level).Symbols {
			if isAsync.MatchString(s.Name) {
				names = append(names, s.Name)
			}
		}
	}
	arguments := append([]string{"swift", "demangle", "--simplified", "--compact"}, names...)
	output, err := exec.Command(wrapper, arguments...).Output()
	answers := strings.Split(strings.TrimSpace(string(output)), "\n")
	if err != nil || len(answers) != len(names) || len(names) < 100 {
		t.Fatalf("%d answers for %d names: %v", len(answers), len(names), err)
	}
	for i, name := range names {
		if got := Readable(name); got != answers[i] {
			t.Errorf("%s:\n got %s\nwant %s", name, got, answers[i])
		}
	}
}

func FuzzReadable(f *testing.F) {
	for _, s := range samples {
		f.Add(s.name)
	}
	f.Fuzz(func(t *testing.T, name string) {
		readable := Readable(name)
		if name != "" && readable == "" || len(readable) > max(len(name), 1<<maxNameLog2) {
			t.Errorf("%q became %d bytes", name, len(readable))
		}
		if (mangling.InDefaultArgument(name) || mangling.FromStandardLibrary(name)) && !IsSwift(name) {
			t.Errorf("%q is not Swift, yet was classified", name)
		}
	})
}
