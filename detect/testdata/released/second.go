package main

import (
	"context"

	"linkonce/detect"
	"linkonce/elf"
	"linkonce/macho"
)

// These are the names that 3eaf7b3 added, with the types that they had.
var (
	_ = detect.Options{Plugins: []string{}, LibraryPaths: []string{}, Sysroot: text, RulesOff: []string{}}
	_ = detect.Finding{
		Repairable: yes, Type: text, Copies: []detect.Copy{{Image: text}},
		Text: detect.Text{Headline: text, Evidence: []string{}, Cause: []string{}, Fixes: []string{}, Caveat: text},
	}
	_ = detect.Report{Notices: []detect.Related{}, Coverage: detect.Coverage{
		Skipped: []detect.Skipped{{Gone: yes}},
		Unseen:  []detect.Unseen{{Rule: text, File: text}},
		Programs: []detect.ProgramSummary{{
			Executable: text, Arch: text, Libraries: []string{}, SystemLibraries: count,
		}},
	}}
	_ = detect.SelfTestResult{
		Allocations: count, AllocationsShrunk: []uint64{}, AllocationsCaught: count,
		AllocationsMissed: []detect.MissedFault{{Address: large}},
	}
	_ = detect.RepairResult{
		Schema: count, Binary: text, Output: text, Resigned: yes, Unchecked: []string{},
		Remaining: []detect.RepairChange{},
		Changes: []detect.RepairChange{{
			Symbol: text, Name: text, Arch: text, Entry: text, Offset: large, OldSize: small, NewSize: small,
			Measured: yes, SizeFrom: text, Reason: text,
		}},
	}
	_ func(context.Context, detect.Options, string) (*detect.RepairResult, error) = detect.Repair
)

type (
	_ func(macho.File, macho.Format, macho.Traits, macho.Kind, macho.Arch, macho.Details, macho.Section,
		macho.SectionFlags, macho.Symbol, macho.Binding, macho.SymbolFlags, macho.Reloc, macho.RelocKind, macho.Build,
		macho.Pointer, macho.DebugObject, macho.DebugSymbol, macho.Dynamic, macho.Need, macho.Linkage, macho.Export,
		macho.Import, macho.FormatError, macho.UnsupportedError)
	_ func(elf.File, elf.Format, elf.Traits, elf.Kind, elf.Arch, elf.Details, elf.Section, elf.SectionFlags,
		elf.Symbol, elf.Binding, elf.SymbolFlags, elf.Reloc, elf.RelocKind, elf.Build, elf.Pointer, elf.DebugObject,
		elf.DebugSymbol, elf.Dynamic, elf.Need, elf.Linkage, elf.Export, elf.Import, elf.FormatError,
		elf.UnsupportedError)
)
