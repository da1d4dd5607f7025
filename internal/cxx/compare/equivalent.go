package compare

import (
	"slices"

	"linkonce/internal/arch/instr"
	"linkonce/internal/cxx/facts"
)

// Constants is for functions that a compiler derives from a type alone. It finds copies with the same instructions,
// which test for or store other numbers. Does has those. Offsets are left out, since a scheduler may
// exchange them.
//
// rigid says that one compiler made both without optimizing, so that it had no choice of what they compute either.
func Constants(a, b *facts.Body, rigid bool) BodyVerdict {
	found := align(a, b)
	unsettled := BodyVerdict{Verdict: Unsettled(builtDifferently)}
	if rigid && len(surplus(a, b, false)) > 0 {
		unsettled.Verdict = Differs(Likely, "")
	}
	if !found.aligned {
		return unsettled
	}
	differing := slices.DeleteFunc(found.constants, func(c constant) bool {
		step := &a.Steps[c.step]
		return c.isText || step.Fixed || step.Base == a.Arch().Frame || !step.HasConstant ||
			step.Constant == b.Steps[c.step].Constant || step.Op == instr.Add && step.Base != instr.None
	})
	if areReordered(differing) {
		if unsettled.IsDifferent() {
			return unsettled
		}
		return BodyVerdict{}
	}
	return BodyVerdict{Verdict: Differs(Proven, ""), Does: differing[0].values}
}

// Equivalent reports whether two functions are shown to do the same, whatever they and their callees are called.
// sameData is asked about data that they reach under other names.
func Equivalent(x, y facts.Copy, sameData func(ours, theirs *facts.Referent) bool) bool {
	queue := [][2]facts.Copy{{x, y}}
	seen := map[[2]uint64]bool{{x.Symbol.Addr, y.Symbol.Addr}: true}
	for i := 0; i < len(queue); i++ {
		a, errA := queue[i][0].Body(nil)
		b, errB := queue[i][1].Body(nil)
		if errA != nil || errB != nil || hasUndecoded(a) {
			return false
		}
		if found := align(a, b); !found.aligned || len(found.constants) > 0 || found.Excuse != nil {
			return false
		}
		for step := range a.Steps {
			ours, theirs := a.Steps[step].To, b.Steps[step].To
			switch {
			case ours == nil && theirs == nil:
			case ours == nil || theirs == nil:
				return false
			case isOneThing(ours, theirs, a.File == b.File):
			case ours.Here && theirs.Here && ours.IsCode && theirs.IsCode:
				first, isOurs := a.FunctionAt(ours.Addr)
				second, isTheirs := b.FunctionAt(theirs.Addr)
				if !isOurs || !isTheirs {
					return false
				}
				if pair := [2]uint64{ours.Addr, theirs.Addr}; !seen[pair] {
					seen[pair] = true
					queue = append(queue, [2]facts.Copy{first, second})
				}
			case !sameData(ours, theirs):
				return false
			}
		}
	}
	return true
}

func isOneThing(a, b *facts.Referent, inOneFile bool) bool {
	return a.IsText && b.IsText && a.Text == b.Text && a.Text != "" ||
		inOneFile && a.Here && b.Here && a.Addr == b.Addr ||
		a.Name != "" && a.Name == b.Name && a.Offset == b.Offset && (!a.Local && !b.Local || !a.IsCode)
}
