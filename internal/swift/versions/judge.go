package versions

import (
	"cmp"
	"slices"

	"linkonce/internal/cxx/compare"
	"linkonce/internal/cxx/excuse"
	"linkonce/internal/cxx/facts"
	"linkonce/internal/object"
	"linkonce/internal/swift/layout"
	"linkonce/internal/swift/mangling"
	"linkonce/internal/swift/sites"
)

// judgement is the comparison of the claims about one type.
type judgement struct {
	*search
	Result
	of    string
	owner int // the part that defines it, or -1
}

func (s *search) judge(of string, all []Claim) Result {
	j := &judgement{search: s, of: of, owner: -1}
	if owner, known := s.owners[of]; known {
		j.owner = owner
	}
	if slices.ContainsFunc(s.modulesOf(of), func(module string) bool { return s.doubled[module] }) {
		return Result{Excused: []excuse.Applied{{Name: of, Excuse: excuse.PrivateModule}}}
	}
	all = slices.DeleteFunc(all, j.isResilient)
	for i := range all {
		if all[i].Trace == InHelper {
			j.readHelper(&all[i])
		}
	}
	if truth, stated := j.metadata(); stated {
		all = append(j.withoutMisread(all, &truth), truth)
	}
	slices.SortStableFunc(all, func(a, b Claim) int { return cmp.Compare(a.Trace, b.Trace) })
	j.compareGroups(groupBy(all, func(a, b *Claim) bool { return a.Trace == b.Trace && a.equal(&b.footprint) }),
		func(a, b *Claim) compare.BodyVerdict { return compareFootprints(&a.footprint, &b.footprint) })
	if len(j.Found) == 0 {
		j.compareHelpers(all)
	}
	return j.Result
}

// isResilient is for a client that asks for the metadata, since it does not know the layout. Its debug information
// may then give the size of a buffer or of a pointer.
func (j *judgement) isResilient(c Claim) bool {
	return c.Trace == InDebugInformation && j.owner != c.part &&
		slices.ContainsFunc(j.parts[c.part].Clients, func(file *object.File) bool {
			return contentsOf(file).asked[j.of]
		})
}

func (j *judgement) readHelper(c *Claim) {
	kind, of := mangling.HelperOf(c.Symbol.Name)
	var err error
	c.footprint, err = footprintOf(c.function(), kind)
	j.Errs = append(j.Errs, err)
	if of != j.of { // an optional, which may be larger
		c.least, c.most = 0, 0
	}
}

func (c *Claim) function() facts.Copy {
	return facts.Copy{Unit: facts.OfObject(c.File), Symbol: c.Symbol}
}

// metadata returns the type's size, and the references that its own witness releases.
func (j *judgement) metadata() (truth Claim, stated bool) {
	if j.owner < 0 {
		return truth, false
	}
	file := j.parts[j.owner].File
	value, err := layout.ValueAt(file, contentsOf(file).types[j.of].Addr)
	j.Errs = append(j.Errs, err)
	truth = Claim{File: file, part: j.owner}
	if value.Size == 0 { // the runtime works it out, or there is nothing to copy
		return truth, false
	}
	if destroy, found := facts.OfObject(file).FunctionAt(value.Destroy); found && !value.Trivial {
		truth.footprint, err = footprintOf(destroy, mangling.InPlace)
		j.Errs = append(j.Errs, err)
	}
	if value.Single {
		truth.references = []int64{0}
	}
	truth.complete = truth.complete || value.Trivial || value.Single
	truth.least, truth.most = int64(value.Size), int64(value.Size)
	return truth, true
}

// withoutMisread drops a kind of trace if the object that defines the type contradicts itself by it.
func (j *judgement) withoutMisread(all []Claim, truth *Claim) []Claim {
	for _, c := range slices.Clone(all) {
		if c.File == truth.File && !c.File.Linked() && compareFootprints(&c.footprint, &truth.footprint).IsDifferent() {
			all = slices.DeleteFunc(all, func(each Claim) bool { return each.Trace == c.Trace })
			j.Unknown = append(j.Unknown, c.File)
		}
	}
	return all
}

func groupBy(all []Claim, same func(a, b *Claim) bool) (groups [][]Claim) {
	for _, c := range all {
		if i := slices.IndexFunc(groups, func(group []Claim) bool { return same(&group[0], &c) }); i >= 0 {
			groups[i] = append(groups[i], c)
		} else {
			groups = append(groups, []Claim{c})
		}
	}
	return groups
}

// own returns the claim of a group that the type's module makes itself.
func (j *judgement) own(group []Claim) (Claim, bool) {
	home := j.owner
	// An instance of a generic type has no owner. Of a module's several files, any may be the stale one.
	if modules := j.modulesOf(j.of); home < 0 && len(modules) == 1 && len(j.homes[modules[0]]) == 1 {
		home = j.homes[modules[0]][0]
	}
	for _, c := range group {
		if c.Trace == InMetadata || len(j.parts) > 1 && c.part == home {
			return c, true
		}
	}
	return Claim{}, false
}

// compareGroups blames the groups that differ from the module's own. Only if there is none do the others count.
func (j *judgement) compareGroups(groups [][]Claim, differ func(a, b *Claim) compare.BodyVerdict) {
	var decided, undecided []Mismatch
	for _, group := range groups {
		if _, isOwn := j.own(group); isOwn {
			continue
		}
		var found []Mismatch
		for _, rivals := range groups {
			other, isOwn := j.own(rivals)
			if !isOwn {
				other = rivals[0]
			}
			if d := differ(&group[0], &other); d.IsDifferent() && (isOwn || found == nil) {
				found = j.mismatches(group, other, isOwn, d)
				if isOwn {
					decided, found = append(decided, found...), nil
					break
				}
			}
		}
		undecided = append(undecided, found...)
	}
	if len(decided) == 0 {
		decided = undecided
	}
	j.Found = append(j.Found, decided...)
}

func (j *judgement) mismatches(group []Claim, other Claim, decided bool, d compare.BodyVerdict) (all []Mismatch) {
	if group[0].Trace == InDebugInformation || other.Trace == InDebugInformation {
		d.Certainty = min(d.Certainty, compare.Likely) // no code is shown to go by it
	}
	module := mangling.FirstModule(j.of)
	if j.homes[module] == nil {
		module = j.modulesOf(j.of)[0]
	}
	for _, c := range group {
		if c.part != other.part || len(j.parts) == 1 {
			all = append(all, Mismatch{j.of, module, c, other, decided, len(group), d})
		}
	}
	return all
}

// compareHelpers is for copies of one helper whose footprints fit: an enum's cases may have other numbers, and a
// generic type other fields.
func (j *judgement) compareHelpers(all []Claim) {
	all = slices.DeleteFunc(all, func(c Claim) bool { return c.Trace != InHelper })
	for _, copies := range groupBy(all, func(a, b *Claim) bool { return a.Symbol.Name == b.Symbol.Name }) {
		bodies := map[uint64]*facts.Body{}
		for i := range copies {
			c := &copies[i]
			var err error
			if c.digest, err = c.function().Digest(); err == nil && bodies[c.digest] == nil && len(copies) > 1 {
				bodies[c.digest], err = c.function().Body(nil)
			}
			if err != nil {
				j.Errs = append(j.Errs, err)
				return
			}
			if body := bodies[c.digest]; body != nil {
				body.Compiler.Optimized = false // Swift always has a frame pointer
			}
		}
		j.compareGroups(groupBy(copies, func(a, b *Claim) bool { return a.digest == b.digest }),
			func(a, b *Claim) compare.BodyVerdict {
				if a.digest == b.digest {
					return compare.BodyVerdict{}
				}
				return j.compareCode(a, b, compare.Constants(bodies[a.digest], bodies[b.digest], areRigid(a, b)))
			})
	}
}

// areRigid reports whether two copies are of a helper that only tests an enum's tag, from one compiler that did not
// optimize them.
func areRigid(a, b *Claim) bool {
	if kind, _ := mangling.HelperOf(a.Symbol.Name); kind != mangling.ByValue || a.File.Linked() || b.File.Linked() {
		return false
	}
	var compilers [2]string
	for i, file := range []*object.File{a.File, b.File} {
		source, _ := sites.Object(file) // damaged debug information counts as none
		if name, optimized := source.Compiler(); optimized != nil && !*optimized {
			compilers[i] = name
		}
	}
	return compilers[0] != "" && compilers[0] == compilers[1] && a.complete && b.complete
}

func (j *judgement) compareCode(a, b *Claim, constants compare.BodyVerdict) (d compare.BodyVerdict) {
	switch {
	case a.lastField != b.lastField && min(a.lastField, b.lastField) > 0:
		d.Verdict = compare.Differs(compare.Likely, "")
		if d.Does = [2]string{"fewer fields", "more fields"}; a.lastField > b.lastField {
			slices.Reverse(d.Does[:])
		}
	case a.asks || b.asks:
		j.Excused = append(j.Excused, excuse.Applied{Name: a.Symbol.Name, Excuse: excuse.AsksMetadata})
	case constants.IsDifferent():
		d.Verdict, d.Does = constants.Verdict, [2]string{"one numbering of its cases", "another"}
		if constants.Does[0] != "" {
			d.Does = [2]string{"a tag or size of " + constants.Does[0], "one of " + constants.Does[1]}
		}
	case constants.Outcome == compare.Same || (a.complete || a.most > 0) && (b.complete || b.most > 0):
		j.Excused = append(j.Excused, excuse.Applied{Name: a.Symbol.Name, Excuse: excuse.SameFootprint})
	default:
		j.Unknown = append(j.Unknown, a.File)
	}
	return d
}
