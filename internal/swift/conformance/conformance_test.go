package conformance

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"linkonce/internal/object"
	"linkonce/internal/testutil"
)

const mac, linux = "versions-swift6.0-arm64-macos", "versions-swift6.0-x86_64-linux"

func unresolved(*object.File, string) (*object.File, uint64) { return nil, 0 }

func TestConflictsInAStrippedImage(t *testing.T) {
	for _, folder := range []string{mac, linux} {
		found, errs := Conflicts([]*object.File{testutil.File(t, folder, "conformances")}, unresolved)
		var got []string
		for _, c := range found {
			text := fmt.Sprint(c.Type, ": ", c.Protocol, " by ", c.Records[0].Module(), ", ", c.Records[1].Module())
			if c.Excuse != nil {
				text += " " + c.Excuse.Name
			}
			got = append(got, text)
		}
		want := []string{
			"Domain.Dot: Swift.CustomStringConvertible by Dollar, Euro",
			"Swift.Int: Domain.Drawable by Dollar, Euro same-witnesses",
			"Domain.Small: Domain.Tagged by Dollar, Euro no-requirements",
		}
		if err := errors.Join(errs...); err != nil || !slices.Equal(got, want) {
			t.Errorf("%s: got %q, %v", folder, got, err)
		}
	}
}

func TestOneModuleTwiceIsNoConflict(t *testing.T) {
	files := []*object.File{testutil.File(t, mac, "Euro.o"), testutil.File(t, mac, "Euro.o")}
	if found, _ := Conflicts(files, unresolved); len(found) > 0 {
		t.Errorf("got %+v", found)
	}
	if found, _ := Conflicts(append(files, testutil.File(t, mac, "Dollar.o")), unresolved); len(found) != 3 {
		t.Errorf("with another module: got %+v", found)
	}
}

func TestARecordThatLeadsNowhere(t *testing.T) {
	image := testutil.File(t, linux, "conformances")
	binary.LittleEndian.PutUint32(image.Contents(image.SectionNamed(sections[1])), 1<<30)
	if _, err := Records(image); err == nil || !strings.Contains(err.Error(), "conformances: at offset") {
		t.Errorf("got %v", err)
	}
}
