package shadow

import (
	"fmt"
	"iter"
	"maps"
	"regexp"
	"slices"

	"linkonce/internal/arch/instr"
	"linkonce/internal/arch/listing"
	"linkonce/internal/arch/target"
	"linkonce/internal/cxx/compare"
	"linkonce/internal/cxx/excuse"
	"linkonce/internal/cxx/facts"
	"linkonce/internal/cxx/odr"
	"linkonce/internal/cxxname"
	"linkonce/internal/link"
	"linkonce/internal/object"
)

// weigh decides whether a case is a mistake. shared has its names that are alike too.
//
// Different code alone never is: a test double has other code by design, and so has one version built twice.
// It takes definitions that cannot stand in for each other, or a proof that they differ together with a sign
// that the rival is another copy of the library and was not written to replace it.
func (s *survey) weigh(c *Case, shared []Name) compare.Verdict {
	kept, lost := filesOf(shared)
	first := c.Names[0]
	note := compare.Differs(compare.Possible, "")
	switch {
	case c.Rival == c.Archive:
		note.Excuse = excuse.StandIn
	case areNamedAsDoubles(kept):
		note.Excuse = excuse.NamedAsDouble
	case len(first.Users) == 0 && len(c.Halves) == 0:
		note.Excuse = excuse.Unreached
	}
	if note.Excuse != nil {
		return note
	}
	if clash := s.interfaceClash(c); clash != "" || first.InKind {
		return compare.Differs(compare.Proven, clash)
	}
	var versions string
	if len(shared) > 1 { // with one name in common, the numbers may be those of unrelated things
		versions = versionClash(kept, lost)
	}
	others := s.unshared(c, kept, lost)
	related := areKin(kept, lost)
	forTests := !related && s.servesTests(c)
	selfContained := (kept[0].Linked() || s.usesItsOwn(c, shared)) && !s.buildsOn(c, kept) && !forTests
	var another bool // the rival is another copy of the library
	switch {
	case versions != "", c.Rival != nil && !forTests && s.mostlyOverlap(c.Rival, c.Archive):
		another = true
	case selfContained:
		another = related || len(c.Halves) > 0 || len(shared) > 1 || first.InSize ||
			c.Plainest().Certainty == compare.Proven && c.Rival != nil
	default: // a file that was copied from the library to be patched has all of its names
		another = related && others != "" && len(c.Halves) > 0
	}
	switch most := c.Plainest().Verdict; {
	case another && (most.Certainty == compare.Proven || versions != ""):
		return compare.Differs(compare.Proven, versions)
	case another && most.IsDifferent() && others != "":
		return compare.Differs(compare.Proven, others)
	case another || selfContained:
		note.Excuse = excuse.MaybeOneVersion
	case forTests:
		note.Excuse = excuse.ServesTests
	default:
		note.Excuse = excuse.StandIn
	}
	return note
}

func filesOf(names []Name) (kept, lost []*object.File) {
	seen := map[*object.File]bool{}
	for _, name := range names {
		if !seen[name.Kept.File] {
			kept = append(kept, name.Kept.File)
		}
		if !seen[name.Lost.File] {
			lost = append(lost, name.Lost.File)
		}
		seen[name.Kept.File], seen[name.Lost.File] = true, true
	}
	return kept, lost
}

// usesItsOwn reports whether the rival has the definitions for other members of its own.
func (s *survey) usesItsOwn(c *Case, shared []Name) bool {
	return c.Rival != nil && slices.ContainsFunc(shared, func(name Name) bool {
		return slices.ContainsFunc(s.users[name.Kept.Symbol.Name], func(user *object.File) bool {
			return s.archive[user] == c.Rival
		})
	})
}

// servesTests reports whether the rival is a library for tests, whose helpers may well call its own doubles:
// it uses a test framework, or the winning definition was written among tests and the losing one was not.
func (s *survey) servesTests(c *Case) bool {
	if c.Rival != nil && slices.ContainsFunc(c.Rival.Members, usesTestFramework) {
		return true
	}
	return slices.ContainsFunc(c.Names, func(name Name) bool {
		kept, lost := s.native.Copy(name.Kept).Place(), s.native.Copy(name.Lost).Place()
		return kept != nil && kept.Source != nil && lost != nil && lost.Source != nil &&
			liesAmongTests(kept.Source.Path, lost.Source.Path) && !liesAmongTests(lost.Source.Path, kept.Source.Path)
	})
}

// buildsOn reports whether the definitions that won need the archive that lost, so that they were written for it.
func (s *survey) buildsOn(c *Case, kept []*object.File) bool {
	for _, file := range kept {
		for symbol := range externals(file) {
			_, theirs := s.definedIn(c.Archive)[symbol.Name]
			_, ours := s.definedIn(c.Rival)[symbol.Name]
			if symbol.Section == object.Undefined && theirs && !ours && !cxxname.IsReplaceable(symbol.Name) {
				return true
			}
		}
	}
	return false
}

// unshared names a definition that one side has among or beside the shared names, and the other has nowhere.
func (s *survey) unshared(c *Case, kept, lost []*object.File) string {
	for _, side := range []struct {
		files []*object.File
		other *link.Archive
		name  string
	}{{slices.Concat(lost, c.Halves), c.Rival, kept[0].Name}, {kept, c.Archive, lost[0].Name}} {
		if side.other != nil {
			side.name = side.other.Name
		}
		for _, file := range side.files {
			for symbol := range strongIn(file) {
				if _, shared := s.definedIn(side.other)[symbol.Name]; !shared {
					return fmt.Sprintf("%s defines %s, which %s lacks", file.Name, readable(symbol), side.name)
				}
			}
		}
	}
	return ""
}

// areKin reports whether two sets of objects come from one ancestor, by the private functions that both have.
func areKin(a, b []*object.File) bool {
	const enough = 2
	ours := privateFunctions(a)
	count := 0
	for name := range privateFunctions(b) {
		if ours[name] {
			count++
		}
	}
	return count >= enough
}

func privateFunctions(files []*object.File) map[string]bool {
	names := map[string]bool{}
	for _, file := range files {
		for i := range file.Symbols {
			s := &file.Symbols[i]
			if s.Binding == object.Local && file.IsCode(s) && !s.Is(object.Label) && isOwnName(s.Name) {
				names[s.Name] = true
			}
		}
	}
	return names
}

var versionNumber = regexp.MustCompile(`(?:^|[\x00 v/-])(\d{1,2}\.\d{1,3}\.\d{1,3}[a-z]?)[\x00 -]`)

// versionClash says which version each side states in its strings, if they have none in common.
func versionClash(kept, lost []*object.File) string {
	ours, theirs := versionsIn(kept), versionsIn(lost)
	if len(ours) == 0 || len(theirs) == 0 {
		return ""
	}
	for version := range ours {
		if theirs[version] != nil {
			return ""
		}
	}
	a, b := slices.Min(slices.Collect(maps.Keys(ours))), slices.Min(slices.Collect(maps.Keys(theirs)))
	return fmt.Sprintf("%s states the version %s, and %s the version %s", ours[a].Name, a, theirs[b].Name, b)
}

func versionsIn(files []*object.File) map[string]*object.File {
	versions := map[string]*object.File{}
	for _, file := range files {
		for i := range file.Sections {
			if section := &file.Sections[i]; section.Is(object.Loaded) && !section.Is(object.Code|object.Writable) {
				for version := range versionsOf(file.Contents(i)) {
					versions[version] = file
				}
			}
		}
	}
	return versions
}

// versionsOf tries the pattern only around each dot between digits, since a library can have megabytes of constants.
func versionsOf(data []byte) iter.Seq[string] {
	const before, after = len(" 12"), len(".345.678a ")
	isDigit := func(i int) bool { return i >= 0 && i < len(data) && data[i]-'0' < 10 }
	return func(yield func(string) bool) {
		for dot := range data {
			if data[dot] != '.' || !isDigit(dot-1) || !isDigit(dot+1) {
				continue
			}
			from := max(dot-before, 0)
			found := versionNumber.FindSubmatchIndex(data[from:min(dot+after, len(data))])
			if found != nil && (found[2] > 0 || from == 0) && !yield(string(data[from+found[2]:from+found[3]])) {
				return
			}
		}
	}
}

// interfaceClash says how debug information shows that the rest of the archive cannot work with the rival's functions.
func (s *survey) interfaceClash(c *Case) string {
	for _, name := range c.Names {
		kept, lost := name.Kept.File, name.Lost.File
		if !kept.IsCode(name.Kept.Symbol) || !lost.IsCode(name.Lost.Symbol) {
			continue
		}
		symbol := name.Lost.Symbol.Name
		ours, theirs := s.native.UnitOf(kept), s.native.UnitOf(lost)
		if how := odr.SignatureDifference(s.native, symbol, ours, theirs); how != "" && len(name.Users) > 0 &&
			!isStub(name.Kept) {
			return "the signatures differ: " + how
		}
		inCode := odr.CodeDifference(s.native, s.native.Copy(name.Lost), s.native.Copy(name.Kept))
		if inCode.Certainty == compare.Proven && len(name.Users) > 0 {
			return readable(name.Lost.Symbol) + " " + inCode.Why
		}
		conflict := odr.PassedConflicts(s.native, ours, theirs)[symbol]
		if conflict == nil {
			continue
		}
		for _, member := range slices.Concat(c.Halves, name.Users) {
			if conflict.Variants[1].IsIn(facts.OfObject(member)) {
				return fmt.Sprintf("%s takes %s, which %s lays out differently from %s",
					readable(name.Lost.Symbol), conflict.Identity(), kept.Name, member.Name)
			}
		}
	}
	return ""
}

// isStub reports whether a function ignores its arguments and calls nothing. Those who write one often do not bother
// with its parameters.
func isStub(function link.Copy) bool {
	steps, _ := listing.Of(function.File, function.Symbol.Addr, function.File.Extent(function.Symbol))
	arguments := target.Of(function.File).Decoder().Passed
	return !slices.ContainsFunc(steps, func(step listing.Step) bool {
		return step.Target != nil || step.Op == instr.Branch || (step.Base.Bit()|step.Index.Bit())&arguments != 0 ||
			step.Op == instr.Load && step.Flags&instr.PostIndex == 0
	})
}

// mostlyOverlap reports whether two archives have most of their names in common, as two versions of a library do.
func (s *survey) mostlyOverlap(a, b *link.Archive) bool {
	ours, theirs := s.definedIn(a), s.definedIn(b)
	common := 0
	for name := range ours {
		if _, has := theirs[name]; has {
			common++
		}
	}
	return common > 1 && 3*common >= 2*max(len(ours), len(theirs))
}
