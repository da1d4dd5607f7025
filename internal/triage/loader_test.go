package triage

import (
	"slices"
	"strings"
	"testing"

	"linkonce/internal/run"
	"linkonce/internal/testutil"
)

const symbolMissingReport = `Process:               app [4242]
Exception Type:        EXC_CRASH (SIGABRT)
Termination Reason:    Namespace DYLD, Code 4 Symbol missing
Symbol not found: __Z11codec_resetv
Referenced from: <4C4C4406-5555-3144-A1B2-0123456789AB> /Users/me/app
Expected in:     <4C4C4406-5555-3144-A1B2-0123456789AC> /Users/me/libcodec.dylib
(terminated at launch; ignore backtrace)

Thread 0 Crashed:
0   dyld                          0x1a3c0f8a0 __abort_with_payload + 8
`

const symbolMissingIPS = `{"bug_type":"309"}
{"procName":"app","faultingThread":0,"exception":{"type":"EXC_CRASH","signal":"SIGABRT"},
"termination":{"code":4,"namespace":"DYLD","indicator":"Symbol missing",
"reasons":["Symbol not found: __Z11codec_resetv","Referenced from: /Users/me/app"]}}`

func TestWhatLoadersSay(t *testing.T) {
	for text, want := range map[string]string{
		symbolMissingReport: "_Z11codec_resetv",
		symbolMissingIPS:    "_Z11codec_resetv",
		"dyld[7]: Symbol not found: _$s4Core3addyyF\n  Referenced from: /a\nzsh: abort ./a": "$s4Core3addyyF",

		"dyld: lazy symbol binding failed: Symbol not found: _reset\ndyld: Symbol not found: _reset": "reset",

		"dlopen(a.so, 0x0002): symbol not found in flat namespace '_reset'":       "reset",
		"dlopen(a.so, 0x0002): Symbol not found: (_reset)":                        "reset",
		"app: symbol lookup error: app: undefined symbol: reset, version V_2":     "reset",
		"ImportError: /env/_codec.so: undefined symbol: reset":                    "reset",
		"./app: ./libcodec.so: version `V_2' not found (required by ./app)":       "V_2",
		"Error relocating /app/libcodec.so: reset: symbol not found":              "reset",
		`dlopen failed: cannot locate symbol "reset" referenced by "libcodec.so"`: "reset",
		"dyld[7]: missing symbol called":                                          "",
	} {
		crashes := read(t, text).Crashes
		if len(crashes) != 1 || crashes[0].Kind != MissingSymbol ||
			!slices.Equal(crashes[0].named, strings.Fields(want)) {
			t.Errorf("%s\nwant %q to be missing, got %+v", text, want, crashes[0])
		}
	}
	for _, text := range []string{"ld.lld: error: undefined symbol: a", "/usr/bin/mold: error: undefined symbol: a"} {
		if log, err := Read("log", strings.NewReader(text)); err == nil {
			t.Errorf("a static linker's error is a crash: %+v", log.Crashes[0])
		}
	}
}

func verdictOn(t *testing.T, text string) Verdict {
	t.Helper()
	result, err := Triage(t.Context(), read(t, text), run.Options{Paths: []string{"app"}})
	if err != nil {
		t.Fatal(err)
	}
	return result.Crashes[0]
}

func program(t *testing.T, script, build string) {
	testutil.Enter(t).BuildProgram(testutil.Path("..", "src", "programs", script+".sh"), build, "")
}

func TestWhatLdSoMissesIsTiedToItsFinding(t *testing.T) {
	for script, name := range map[string]string{"removed": "codec_reset()", "older-version": "CODEC_2"} {
		program(t, script, "gcc-O0")
		wantExplained(t, crashOf(t, "./app", ""), "missing-symbol", OnStack, "the log names "+name)
	}
}

func TestWhatDyldMissesIsTiedToItsFinding(t *testing.T) {
	program(t, "removed", "macos-arm64")
	for _, text := range []string{symbolMissingReport, symbolMissingIPS} {
		wantExplained(t, verdictOn(t, text), "missing-symbol", OnStack, "the log names codec_reset()")
		other := verdictOn(t, strings.ReplaceAll(text, "_Z11codec_resetv", "newer_than_the_system"))
		wantExplained(t, other, "", "", "")
		if slices.Contains(other.OtherCauses, outOfMemory) {
			t.Errorf("the causes are %q", other.OtherCauses)
		}
	}
}

func TestAClassThatIsImplementedInBoth(t *testing.T) {
	program(t, "class-twice", "macos-arm64")
	const warning = "objc[7]: Class Cart is implemented in both /libaudio.dylib (0x10) and /libvideo.dylib (0x20).\n"
	other := strings.ReplaceAll(warning, "Cart", "AMSupportURLSession")
	wantExplained(t, verdictOn(t, other+warning), "duplicate-class", OnStack, "the log names Cart")
	wantExplained(t, verdictOn(t, other), "", "", "")
	if crashes := read(t, warning+"Segmentation fault\n").Crashes; len(crashes) != 1 || crashes[0].Kind != MemoryFault {
		t.Errorf("the warning stands beside a crash: %+v", crashes[0])
	}
}
