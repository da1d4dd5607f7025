package main

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"linkonce/internal/memory"
)

// BenchmarkWorkloads scans what fixtures/bench/run built in the folder LINKONCE_WORKLOADS, for profiles.
func BenchmarkWorkloads(b *testing.B) {
	memory.Pace()
	built, _ := filepath.Glob(filepath.Join(os.Getenv("LINKONCE_WORKLOADS"), "*", "linked"))
	if len(built) == 0 {
		b.Skip("LINKONCE_WORKLOADS has no workload")
	}
	for _, linked := range built {
		b.Run(filepath.Base(filepath.Dir(linked)), func(b *testing.B) {
			b.Chdir(filepath.Dir(linked))
			scanned, err := os.ReadFile("scanned")
			if err != nil {
				b.Fatal(err)
			}
			args := append([]string{"scan"}, strings.Fields(string(scanned))...)
			for b.Loop() {
				if status := run(b.Context(), args, nil, io.Discard, io.Discard); status > statusFindings {
					b.Fatal("the scan ended with status", status)
				}
			}
		})
	}
}
