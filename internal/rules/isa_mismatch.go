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
		What: "The linker keeps one copy of a function that was compiled with and without AVX, AVX-512 or BMI, " +
			"or on arm64 LSE or SVE.",
		Why: "If it keeps the wider one, the program crashes on older processors; otherwise it is a warning. It " +
			"is a note where the other copies may just have had no use for the extension.",
		Fix: "Give the function internal linkage, or build for the baseline and mark only the fast functions " +
			"with a target attribute.",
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
