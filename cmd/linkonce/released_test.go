package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"linkonce/detect"
	"linkonce/internal/testutil"
)

// released has baselines that ad02468 wrote, and settings that it accepted. They are never written again.
var released = filepath.Join(testutil.Root, "cmd", "linkonce", "testdata", "released")

// releasedScan returns a stored baseline, and the paths that it was made from.
func releasedScan(t *testing.T, baseline string) (old detect.Report, paths []string) {
	t.Helper()
	data, err := os.ReadFile(baseline)
	if err == nil {
		err = json.Unmarshal(data, &old)
	}
	if err != nil || len(old.Findings) == 0 {
		t.Fatalf("%s: %d findings, %v", baseline, len(old.Findings), err)
	}
	for _, link := range old.Coverage.Links {
		paths = append(paths, link.Binary)
		if filepath.Base(link.Binary) == "linked" {
			objects, _ := filepath.Glob(filepath.Join(filepath.Dir(link.Binary), "*.o"))
			paths = append(paths, objects...)
		}
	}
	return old, append(paths, "--source-root", ".")
}

func TestReleasedBaselinesStillMatch(t *testing.T) {
	t.Chdir(testutil.Path())
	baselines, _ := filepath.Glob(filepath.Join(released, "*.json"))
	if len(baselines) == 0 {
		t.Fatal("no baselines")
	}
	for _, baseline := range baselines {
		old, paths := releasedScan(t, baseline)
		now := scanJSON(t, statusClean, append(paths, "--baseline", baseline)...)
		for _, was := range old.Findings {
			if !slices.ContainsFunc(now.Findings, func(f detect.Finding) bool {
				return f.Fingerprint == was.Fingerprint && f.Binary == was.Binary && f.BaselineState == detect.Unchanged
			}) {
				t.Errorf("%s: %s in %s is no longer known", baseline, was.Headline(), was.Binary)
			}
		}
		if len(now.Fixed) > 0 {
			t.Errorf("%s: called fixed: %+v", baseline, now.Fixed)
		}
	}
}

func TestReleasedSettingsStillApply(t *testing.T) {
	t.Chdir(testutil.Path())
	for name, want := range map[string]struct {
		status int
		reason string
	}{
		"swift":            {statusFindings, "by symbol and object"},
		"swapped-virtuals": {statusClean, "by rule"},
		"twin-classes":     {statusClean, "by path"},
		"table-size":       {statusClean, "by fingerprint"},
		"avx-leak":         {statusClean, ""},
		"storage-values":   {statusClean, ""},
	} {
		_, paths := releasedScan(t, filepath.Join(released, name+".json"))
		paths = append(paths, "--config", filepath.Join(released, "settings.yml"), "--fail-on", "warning")
		reason := ""
		for _, f := range scanJSON(t, want.status, paths...).Suppressed {
			reason = f.SuppressionReason
		}
		if reason != want.reason {
			t.Errorf("%s: suppressed %q, want %q", name, reason, want.reason)
		}
	}
}

// second has the baselines that 3eaf7b3 wrote for the committed programs, and settings that it accepted.
var second = filepath.Join(released, "3eaf7b3")

func TestBaselinesOfProgramsStillMatch(t *testing.T) {
	baselines, _ := filepath.Glob(filepath.Join(second, "*.json"))
	if len(baselines) == 0 {
		t.Fatal("no baselines")
	}
	for _, baseline := range baselines {
		t.Chdir(testutil.Path("programs", strings.TrimSuffix(filepath.Base(baseline), ".json")))
		for _, path := range []string{"app", "."} {
			now := scanJSON(t, statusClean, path, "--baseline", baseline, "--fail-on", "note")
			if len(now.Findings) == 0 || len(now.Fixed) > 0 {
				t.Errorf("%s, for %s: found %+v, and fixed %+v", baseline, path, now.Findings, now.Fixed)
			}
		}
	}
}

func TestSettingsForProgramsStillApply(t *testing.T) {
	for folder, reason := range map[string]string{
		"static-twice-macos-arm64": "by fingerprint", "size-clang-O2": "by binary", "uncaught-macos-x86": "by image",
	} {
		t.Chdir(testutil.Path("programs", folder))
		got := scanJSON(t, statusClean, "app", "--config", filepath.Join(second, "settings.yml"), "--fail-on", "note")
		if len(got.Suppressed) != 1 || got.Suppressed[0].SuppressionReason != reason {
			t.Errorf("%s: suppressed %+v", folder, got.Suppressed)
		}
	}
}

func TestReleasedFlagsAreStillThere(t *testing.T) {
	const input = "objects no-discover plugin library-path sysroot arch source-root jobs timings "
	const output = "format output sarif omit-suppressed summary fail-on baseline config absolute-paths "
	for command, flags := range map[string]string{
		"scan": input + output + "strict update-baseline", "explain": input, "selftest": input,
		"triage": input + "format",
		"repair": input + "output in-place format", "guard": output + "source-root", "rules": "", "completion": "",
	} {
		for flag := range strings.FieldsSeq(flags + " help") {
			if !slices.Contains(flagNames(newApp().Command(command)), "--"+flag) {
				t.Errorf("%s has lost --%s", command, flag)
			}
		}
	}
}
