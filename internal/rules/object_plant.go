package rules

import (
	"bytes"
	"fmt"

	"linkonce/internal/cxx/overrun"
	"linkonce/internal/finding"
	"linkonce/internal/run"
)

// plantedMember is what a class loses with one pointer.
const plantedMember = 8

// plantObjects shrinks every allocation of a constant size in a copy of the binary.
func plantObjects(p *run.Pass, result *finding.SelfTestResult) {
	allocations := objectSizes.Of(p.Subject).Allocations
	if len(allocations) == 0 {
		return
	}
	defer p.Pool.Pass("selftest")()
	binary := p.Link.Binary
	client := linkClient(p.Subject)
	client.Binary = binary.WithData(bytes.Clone(binary.Data))
	var planted []overrun.Allocation
	for _, o := range allocations {
		if o.Size >= 2*plantedMember && o.Resize(client.Binary, o.Size-plantedMember) {
			planted = append(planted, o)
		}
	}
	caught := map[uint64]bool{}
	for _, o := range overrun.Check(p.Pool, client).Overruns {
		caught[o.PC] = true
	}
	result.Allocations += len(allocations)
	for _, o := range planted {
		result.AllocationsShrunk = append(result.AllocationsShrunk, o.PC)
		if caught[o.PC] {
			result.AllocationsCaught++
			continue
		}
		result.AllocationsMissed = append(result.AllocationsMissed, finding.MissedFault{
			Name:   fmt.Sprintf("%s at %#x, in %s,", o.Allocator, o.PC, nameAt(o.Function, o.Entry)),
			Binary: binary.Name, Arch: string(binary.Arch), Address: o.PC,
			Reason: fmt.Sprintf("every path is seen to reach only %d of %d bytes", o.Reached, o.Size),
		})
	}
}
