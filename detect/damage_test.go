package detect

import (
	"bytes"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"linkonce/internal/load/archive"
	"linkonce/internal/object"
	"linkonce/internal/testutil"
)

// damagedLinks reach the readers and then every rule, with a binary and without.
var damagedLinks = []string{
	sleepMac + " split Pacer.o Second.o Main.o",
	sleepMac + " Prelinked.o Main.o",
	sleepMac + " split-stripped",
	sleepLinux + " split Pacer.o Second-planted.o Main.o",
	sleepLinux + " Pacer.o Second.o",
	"sleep-swift6.0-x86_64-macos Pacer.o Second.o",
	"forwarder-x86_64-linux other-code Base.o OtherCode.o",
	"forwarder-arm64-macos Base.o OtherCallee.o",
	"traps arm64-stripped",
	"traps x86_64",
	"cxx-mixed/swapped-fields one.o two.o",
	"cxx-mixed/layout-kinds one.o two.o",
	"cxx-mixed/c-declarations one.o two.o",
	"cxx-mixed/extra-virtual one.o two.o",
	"cxx-mixed/storage-sizes one.o two.o",
	"cxx-mixed/storage-values one.o two.o",
	"cxx-mixed/avx-leak one.o two.o",
	"cxx-gcc/body-macros one.o two.o",
	"cxx-aarch64/body-optimized one.o two.o",
	"cxx-macos/twin-classes one.o two.o",
	"overrun/gcc-O0-static app",
	"programs/static-twice-gcc-O2 app libaudio.so libvideo.so",
	"programs/static-twice-macos-arm64 app libaudio.dylib libvideo.dylib",
	"programs/uncaught-macos-x86 app libparser.dylib",
	"programs/size-clang-O2 app liblarge.so libsmall.so",
	"programs/removed-macos-arm64 app libcodec.dylib",
	"programs/older-version-gcc-O2 app libcodec.so",
	"programs/class-twice-macos-arm64 app libaudio.dylib libvideo.dylib",
	"archives two-versions main.o libmaps.a libcalls.a",
	"archives weak-default weak.o libboard.a",
	"objc Cart.o Pay.o",
	"layout-swift6.0-arm64-macos program-stripped libWide.dylib",
	"layout-swift6.0-arm64-macos Plain.o Wide.o",
	sleepMac + " Second.o Main.o",
	"versions-swift6.0-arm64-macos Domain.o Old.o NewFast.o",
	"versions-swift6.0-x86_64-linux Domain.o OldFast.o New.o",
	"versions-swift6.0-arm64-macos conformances",
	"versions-swift6.0-x86_64-linux conformances",
}

// damage overwrites a few places, mostly in the headers at the start and the tables at the end.
func damage(data []byte, random *rand.Rand) {
	for range 1 + random.IntN(6) {
		reach := min(len(data), 64<<random.IntN(12))
		at := random.IntN(reach)
		if random.IntN(2) == 0 {
			at = len(data) - 1 - at
		}
		copy(data[at:], bytes.Repeat([]byte{[]byte{0, 0xff, 0x80, byte(random.Uint32())}[random.IntN(4)]},
			1<<random.IntN(4)))
	}
}

// someSection returns the contents of one. With damage there the file still parses, and the rules get to read it.
func someSection(t *testing.T, path string, data []byte, random *rand.Rand) []byte {
	if archive.Is(data) {
		members, _ := archive.Members(path, data)
		data, path = members[random.IntN(len(members))].Data, filepath.Join(t.TempDir(), "member.o")
		if err := os.WriteFile(path, data, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	file := testutil.Built(t, path)
	sections := slices.DeleteFunc(slices.Clone(file.Sections), func(s object.Section) bool {
		return s.Size == 0 || s.Is(object.ZeroFill)
	})
	section := sections[random.IntN(len(sections))]
	return data[section.Offset:][:section.Size]
}

// layOut copies one of the damagedLinks into a folder.
func layOut(t *testing.T, link, dir string) Options {
	options, words := Options{NoDiscover: true}, strings.Fields(link)
	for _, name := range words[1:] {
		path := filepath.Join(dir, name)
		if err := os.WriteFile(path, testutil.Bytes(t, words[0], name), 0o600); err != nil {
			t.Fatal(err)
		}
		options.Paths = append(options.Paths, path)
	}
	return options
}

func TestTheLinksThatGetDamagedReachEveryRule(t *testing.T) {
	reached := map[string]bool{}
	for _, link := range damagedLinks {
		for _, f := range scanSound(t, layOut(t, link, t.TempDir())).Findings {
			reached[f.Rule] = true
		}
	}
	for _, rule := range Rules() {
		if !reached[rule.ID] {
			t.Errorf("no link in damagedLinks has a finding of %s", rule.ID)
		}
	}
}

func FuzzCommandsOnADamagedLink(f *testing.F) {
	for seed := range 24 * len(damagedLinks) {
		f.Add(uint8(seed%len(damagedLinks)), seed/len(damagedLinks)%2 == 0, uint64(seed))
	}
	f.Add(uint8(5), false, uint64(1715)) // overlapping sections
	f.Fuzz(func(t *testing.T, link uint8, inSection bool, seed uint64) {
		random, dir := rand.New(rand.NewPCG(seed, 0)), t.TempDir()
		options := layOut(t, damagedLinks[int(link)%len(damagedLinks)], dir)
		victim := options.Paths[random.IntN(len(options.Paths))]
		data, err := os.ReadFile(victim)
		if err != nil {
			t.Fatal(err)
		}
		if inSection {
			damage(someSection(t, victim, data, random), random)
		} else {
			damage(data, random)
		}
		if err := os.WriteFile(victim, data, 0o600); err != nil {
			t.Fatal(err)
		}
		report, err := Scan(t.Context(), options)
		if err != nil {
			t.Fatal(err)
		}
		if i := slices.IndexFunc(report.Problems,
			func(problem string) bool { return !strings.Contains(problem, dir) }); i >= 0 {
			t.Errorf("this names no file: %s", report.Problems[i])
		}
		if _, err := SelfTest(t.Context(), options); err != nil {
			t.Error(err)
		}
		for _, finding := range report.Findings {
			if text, _ := Explain(t.Context(), options, finding.Fingerprint); !strings.Contains(text,
				finding.Fingerprint) {
				t.Errorf("%s is not explained: %s", finding.Fingerprint, text)
			}
		}
	})
}
