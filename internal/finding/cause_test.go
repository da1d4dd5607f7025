package finding

import (
	"fmt"
	"testing"
)

func TestAFindingJoinsTheTypeThatItsFilesDisputeHoweverManyOthersDo(t *testing.T) {
	layout := Finding{Fingerprint: "layout", Cause: Cause{Kind: Header, Key: "a.h", AtFault: []string{"Point"}}}
	for i := range 1000 {
		layout.Copies = append(layout.Copies, ReportedCopy{Object: fmt.Sprint(i, ".o")})
	}
	for pair, joins := range map[[2]string]bool{
		{"0.o", "1.o"}: true, {"999.o", "998.o"}: true, {"0.o", "other.o"}: false, {"0.o", "0.o"}: false,
	} {
		call := Finding{Fingerprint: "call", Cause: Cause{Kind: Interface, Key: "interface"}}
		call.Copies = []ReportedCopy{{Object: pair[0]}, {Object: pair[1]}}
		both := []Finding{call, layout}
		if SetRootCauses(both); (both[0].RootCause == both[1].RootCause) != joins {
			t.Errorf("%s: want joined to be %t", pair, joins)
		}
	}
}
