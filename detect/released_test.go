package detect_test

import (
	"os/exec"
	"strings"
	"testing"

	"linkonce/internal/testutil"
)

func TestAProgramForTheReleasesStillWorks(t *testing.T) {
	output, err := exec.Command(
		"go",
		"run",
		"./testdata/released",
		testutil.Path("sleep-swift6.0-arm64-macos", "split"),
		testutil.Path("sleep-swift6.0-x86_64-linux", "Pacer.o"),
	).CombinedOutput()
	rules, same := strings.CutPrefix(string(output), `async-context-overrun 7f33eca446dac75ee884857d true true
true
true
error warning note new updated unchanged
true false arm64
true x86_64
`)
	if err != nil || !same {
		t.Fatalf("%v\n%s", err, output)
	}
	for id := range strings.FieldsSeq(`async-context-overrun async-size-conflict async-record-target
		async-default-argument data-size-mismatch data-value-mismatch vtable-mismatch type-layout-mismatch
		definition-mismatch isa-mismatch duplicate-class category-conflict swift-layout-mismatch double-initialization
		interposed-symbol duplicate-state duplicate-typeinfo declaration-mismatch object-overrun shadowed-symbol`) {
		if !strings.Contains(rules, id+"\n") {
			t.Errorf("the rule %s is gone", id)
		}
	}
}
