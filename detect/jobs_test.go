package detect_test

import (
	"fmt"
	"reflect"
	"testing"

	"linkonce/detect"
	"linkonce/internal/testutil"
)

// Rules ask for the debug files and objects of a followed library while later executables are being read.
func TestABuildHasOneReportForAnyJobs(t *testing.T) {
	const programs = 40
	s := testutil.Enter(t, "programs/static-twice-gcc-O2")
	var paths []string
	for i := range programs {
		folder := fmt.Sprintf("out%d/", i/3)
		paths = append(paths, fmt.Sprint(folder, "app", i))
		s.Write(paths[i], s.Read("app"))
		s.Write(folder+"libaudio.so", s.Read("libaudio.so"))
		s.Write(folder+"libvideo.so", s.Read("libvideo.so"))
	}
	var first *detect.Report
	for _, jobs := range []int{1, 2, 7} {
		report, err := detect.Scan(t.Context(), detect.Options{Paths: paths, Jobs: jobs})
		s.Must(err)
		if first == nil {
			first = report
		}
		if len(report.Findings) != programs || !reflect.DeepEqual(report, first) {
			t.Errorf("%d jobs give\n%+v\nwant %d findings, as in\n%+v", jobs, report, programs, first)
		}
	}
}
