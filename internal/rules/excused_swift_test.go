package rules

import (
	"cmp"
	"os"
	"strings"
	"testing"

	"linkonce/internal/finding"
	"linkonce/internal/run"
	"linkonce/internal/testutil"
)

func wantExcusedSwift(t *testing.T, name string, paths string) {
	options := run.Options{Paths: strings.Fields(paths)}
	wantExcuses(t, options, name)
	report, err := run.With(t.Context(), options, func(r *run.Run) *finding.Report { return r.Check(All) })
	if err != nil {
		t.Fatal(err)
	}
	for _, f := range report.Findings {
		if f.Level != finding.Note && f.Name != "Domain.Dot: Swift.CustomStringConvertible" {
			t.Errorf("%s %s: %s", f.Level, f.Rule, f.Message)
		}
	}
}

// addSwiftCases adds to excuseCases.
func addSwiftCases(cases map[string]func(*testing.T)) {
	for name, paths := range map[string]string{
		"asks-metadata":   "Domain.o New.o NewFast.o",
		"same-footprint":  "DomainOld.o Old.o OldFast.o",
		"no-requirements": "Domain.o Euro.o Dollar.o",
		"same-witnesses":  "conformances",
	} {
		cases[name] = func(t *testing.T) {
			testutil.Enter(t, "versions-swift6.0-arm64-macos")
			wantExcusedSwift(t, name, paths)
		}
	}
	cases["private-module"] = func(t *testing.T) {
		s := testutil.Enter(t, "versions-swift6.0-x86_64-linux")
		s.Run("ld -r --force-group-allocation DomainOld.o Old.o -o Private.o")
		s.Run("objcopy --keep-global-symbol=$s3Old5shapeyyF Private.o")
		wantExcusedSwift(t, "private-module", "Private.o Domain.o New.o")
	}
	for name, c := range map[string]struct{ access, flags string }{
		"library-evolution": {"public", "-enable-library-evolution"}, "internal-type": {"", ""},
	} {
		cases[name] = func(t *testing.T) {
			s := testutil.Enter(t)
			s.Write("Core.swift", "public func start() {}\n"+c.access+" final class Account {\n#if NEW\nvar id = 7\n"+
				"#endif\nvar balance = 1 }")
			s.Write("Vendor.swift", "import Core\npublic func vendor() { start() }")
			s.Write("App.swift", "import Vendor\npublic func app() { vendor() }")
			for _, words := range []string{
				"Core Old " + c.flags, "Vendor Vendor", "Core New -DNEW " + c.flags, "App App",
			} {
				w := strings.Fields(words)
				s.Run(cmp.Or(os.Getenv("LINKONCE_SWIFT"), "in-swift")+" swiftc -frontend -parse-as-library -I . "+
					"-disable-objc-interop -module-name "+w[0]+" -emit-module-path "+w[0]+".swiftmodule -c "+w[0]+
					".swift -o "+w[1]+".o", w[2:]...)
			}
			s.Run("ar rcs libVendor.a Old.o Vendor.o")
			s.Run("ld -shared App.o New.o libVendor.a -o app")
			wantExcusedSwift(t, name, "app App.o New.o libVendor.a")
		}
	}
}
