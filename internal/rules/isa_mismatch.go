package rules

import (
	"cmp"
	"fmt"

	"linkonce/internal/arch/target"
	"linkonce/internal/cxx/compare"
	"linkonce/internal/finding"
	"linkonce/internal/run"
)

var isaMismatch = &run.Rule{
	Rule: finding.Rule{
		ID: "isa-mismatch", Level: finding.Error,
		Summary: "Some copies of a function need an instruction set that others avoid.",
		What: "An inline function or template was compiled with AVX, AVX-512 or BMI, or on arm64 with LSE or SVE, " +
			"in some objects and without it in others. The linker keeps one copy for all callers.",
		Why: "If it keeps the wider copy, code that is meant for every processor crashes on those without the " +
			"extension, whatever check guards the file that was built for it. That is an error, and otherwise a " +
			"warning. Where the other copies may just have had no use for the extension, it is a note.",
		Fix: "Build the file for the baseline, and mark only its fast functions with a target attribute. " +
			"Or give what it includes internal linkage, or a namespace for each target.",
	},
	Requires: []run.Need{instructionConflicts},
	Check:    withObjects(checkInstructionSets),
	Explains: isaExplains,
}

func checkInstructionSets(p *run.Pass) {
	const wide = 0
	if target.For(p.Link.Arch, p.Link.Format).Code == nil && len(native.Of(p.Subject).Functions) > 0 {
		p.BlindTo(target.NoDecoder, cmp.Or(p.Link.Binary, native.Of(p.Subject).Functions[0].Copies[0].File))
	}
	for _, c := range found(p, instructionConflicts) {
		describe := func(variant int) string {
			if variant == wide {
				return "uses " + c.Needs.String()
			}
			return "does without it"
		}
		f := conflictFinding(p, c.Conflict, finding.Warning, nil)
		kept := undecidedLine(p)
		switch {
		case c.Kept == wide:
			f.Level = finding.Error
			kept = keptLine(p, c.Conflict, "crashes on a processor without "+c.Needs.String())
		case c.Kept > wide:
			kept = keeping(c.Conflict) + ", which is safe; another link order can change that"
		}
		if c.Certainty < compare.Proven {
			f.Level = finding.Note
			kept = "these objects may have one target and differ only in optimization; if not, " + kept
		}
		f.Cause = settingCause(c.Setting())
		f.Cause.Fix = "" // that of the finding is better than one flag for all
		p.Report(f, c.Name, finding.Text{
			Headline: fmt.Sprintf("only some copies of %s need %s", f.Name, c.Needs),
			Evidence: append(variantLines(c.Conflict, describe), kept),
			Cause:    likelyCause(c.Setting().Why),
			Fixes: []string{"build that file for the baseline and give only its fast functions a target attribute, " +
				"or give this function internal linkage"},
		})
	}
}

func isaExplains(crash finding.CrashKind, f *finding.Finding) finding.Reach {
	if f.Level == finding.Error && crash == finding.IllegalInstruction {
		return finding.AtInstruction
	}
	return finding.Never
}
