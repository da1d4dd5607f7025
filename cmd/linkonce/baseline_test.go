package main

import (
	"os"
	"testing"

	"linkonce/internal/testutil"
)

const known, record = " --baseline known.json", " --baseline known.json --update-baseline"

func TestABaselineExcusesANewBinaryOnlyInPlaceOfAnAbsentOne(t *testing.T) {
	b := newBuild(t)
	faulty := string(testutil.Bytes(t, sleepFolder, "split-stripped"))
	b.Write("out/tests/app", faulty)
	b.scan(statusClean, "out"+record)
	for _, another := range []string{"out/tool", "out/release/app"} {
		b.Write(another, faulty)
		b.scan(statusFindings, "out"+known)
		b.Must(os.Remove(another))
	}
	b.Move("out/tests/app", "out/renamed")
	b.scan(statusClean, "out"+known)
	b.Write("out/tool", faulty)
	b.scan(statusFindings, "out"+known)
}

func TestABaselineIsNotEmptiedForLackOfObjects(t *testing.T) {
	b := newBuild(t).pair()
	b.runAll("gcc -g -DOTHER -c one.c", "gcc -g -c two.c", "gcc one.o two.o -o app")
	b.scan(statusClean, "."+record)
	b.Run("rm one.o two.o")
	b.scan(statusUnchecked, "."+record, "app: the objects that had findings are gone")
}
