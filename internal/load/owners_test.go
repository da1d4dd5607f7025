package load

import (
	"testing"

	"linkonce/internal/finding"
	"linkonce/internal/testutil"
)

func TestOnlyAFrameworksOwnCodeIsAVendors(t *testing.T) {
	file := testutil.File(t, sleep, "Main.o")
	for path, want := range map[string]finding.Owner{
		"Pods/Maps.framework/Maps":            finding.ReadyMadePart,
		"Maps.framework/Versions/A/Maps":      finding.ReadyMadePart,
		"src/com.acme.framework/build/Main.o": finding.Own,
	} {
		if file.Path = path; OwnerOfCompanion(file, "gone/Maps.pcm") != want {
			t.Errorf("%s: the owner is not %v", path, want)
		}
	}
}
