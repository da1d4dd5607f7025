package load

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"linkonce/internal/finding"
	"linkonce/internal/link"
	"linkonce/internal/load/buildtree"
	"linkonce/internal/load/linklist"
	"linkonce/internal/load/stale"
	"linkonce/internal/object"
	"linkonce/internal/plain"
)

// target is what objects must share to be in one link.
type target struct {
	format object.Format
	arch   object.Arch
}

func targetOf(file *object.File) target { return target{file.Format, file.Arch} }

func (t target) String() string { return string(t.arch) + " " + t.format.Traits().FormatName }

func (t target) inputs() *link.Inputs { return &link.Inputs{Arch: t.arch, Format: t.format} }

func (t target) of(candidates []candidate) []candidate {
	return slices.DeleteFunc(slices.Clone(candidates), func(c candidate) bool { return targetOf(c.file) != t })
}

// draft is a link whose inputs are still being gathered.
type draft struct {
	*link.Inputs
	judge      *stale.Binary // nil without a binary
	candidates []candidate
	origins    []string
	place      linklist.Place           // where the paths in its debug map lead
	insides    map[*object.File]prelink // of prelinked objects, as the binary's debug map has them
	unowned    []prelink                // the same, of those that were not found
	noted      []object.DebugObject     // what an outer debug map says of this link
	verdicts   []stale.Verdict          // for each candidate
	loaded     []bool                   // likewise
	unverified bool                     // some objects were taken on trust
	recompiled bool                     // since the linker compiled their bitcode
	stale      bool                     // some objects were refused
	searched   bool                     // its objects were looked for by content, for lack of a list
	owner      finding.Owner            // of the binary
	unread     []finding.Gap            // the inputs that could not be read
	recipe     *buildtree.Recipe        // the build system's list, if there is one
	units      func() []unit            // of the binary's debug information

	unitsBySource func() map[string][]unit
}

func (o *opener) draftFor(binary *object.File) *draft {
	made := &link.Inputs{Binary: binary, Arch: binary.Arch, Format: binary.Format}
	if binary.Linked() {
		made.Debug = o.debugFileOf(binary)
	}
	units := sync.OnceValue(func() []unit { return unitsOf(cmp.Or(made.Debug, binary)) })
	place := linklist.Place{Folders: []string{"", filepath.Dir(binary.Path)}}
	d := &draft{Inputs: made, judge: stale.Of(binary, made.Debug, o.prepared), place: place, units: units}
	d.unitsBySource = sync.OnceValue(func() map[string][]unit { return bySource(units()) })
	if d.owner = finding.ReadyMade; binary.Linked() {
		d.owner = o.ownerByPlace(binary.Path)
	}
	return d
}

// linkAndJoin makes the links of some binaries, and the programs of the executables among them.
func (o *opener) linkAndJoin(programs *joiner, binaries []*object.File, given []candidate, origin string) {
	binaries, stubs := withoutStubs(binaries)
	links := o.linkBinaries(binaries, given, origin)
	for _, stub := range stubs {
		links = append(links, &link.Inputs{Binary: stub, Arch: stub.Arch, Format: stub.Format})
	}
	programs.joinAll(links)
}

// linkBinaries makes a link of each binary, and shares out the objects that the user named.
func (o *opener) linkBinaries(binaries []*object.File, given []candidate, origin string) (made []*link.Inputs) {
	if len(binaries) == 0 {
		return nil
	}
	drafts := make([]*draft, len(binaries))
	byTarget := map[target][]*draft{}
	for i, binary := range binaries {
		drafts[i] = o.draftFor(binary)
		byTarget[targetOf(binary)] = append(byTarget[targetOf(binary)], drafts[i])
	}
	o.reportOtherTargets(given, byTarget, binaries[0])
	for _, d := range drafts {
		rivals := byTarget[targetOf(d.Binary)]
		if len(rivals) == 1 {
			d.candidates = targetOf(d.Binary).of(given)
		} else if d == rivals[0] {
			o.shareOut(targetOf(d.Binary).of(given), rivals)
		}
		if len(d.candidates) > 0 {
			d.origins = []string{origin}
		}
		if len(d.candidates) > 0 || len(rivals) == 1 {
			d.unread = slices.Clip(o.unreadNamed)
		}
		made = append(made, d.Inputs)
	}
	for batch := range slices.Chunk(drafts, BatchSize) {
		o.completeAll(batch)
		clear(batch)
	}
	return made
}

func (o *opener) completeAll(drafts []*draft) {
	for _, d := range drafts {
		o.gather(d)
	}
	o.pool.Each(len(drafts), func(_, i int) { o.compare(drafts[i]) })
	for _, d := range drafts {
		o.Links = append(o.Links, d.Inputs)
		o.settle(d)
	}
}

// reportOtherTargets refuses the named files that have nothing for any of the binaries.
func (o *opener) reportOtherTargets(given []candidate, binaries map[target][]*draft, example *object.File) {
	if !slices.ContainsFunc(given, func(c candidate) bool { return binaries[targetOf(c.file)] == nil }) {
		return
	}
	fits := map[*source]bool{}
	for _, c := range given {
		fits[c.source] = fits[c.source] || binaries[targetOf(c.file)] != nil
	}
	for _, c := range given {
		if !fits[c.source] {
			fits[c.source] = true
			o.leaveOut(fault(finding.Misplaced, c.source.name,
				"not part of %s: it is for another architecture (%s, not %s)",
				example.Name, targetOf(c.file), targetOf(example)), ownerIf(c.named))
		}
	}
}

// linkNamedObjects is linkObjects for what the user named. Objects without an entry point are no whole link, so what
// they need of the archives beside them says nothing of what a program will need: all members are checked then.
func (o *opener) linkNamedObjects(given []candidate, origin string) {
	isWhole := len(o.request.ObjectLists) > 0 ||
		slices.ContainsFunc(given, func(c candidate) bool { return !c.lazy && definesMain(c.file) })
	targets := map[target]bool{}
	for _, c := range given {
		targets[targetOf(c.file)] = targets[targetOf(c.file)] || !c.lazy
	}
	for i, c := range given {
		given[i].lazy = c.lazy && (isWhole || !targets[targetOf(c.file)])
	}
	first := len(o.Links)
	o.linkObjects(given, origin)
	o.noteUnloaded(given, o.Links[first:])
	o.noteOpaqueBitcode(&draft{Inputs: &link.Inputs{}, unread: o.unreadNamed})
}

func definesMain(file *object.File) bool {
	return slices.ContainsFunc(file.Symbols, func(s object.Symbol) bool { return isStrong(&s) && s.Name == "main" })
}

// noteUnloaded counts the members of the named archives that a linker would not load for the named objects.
func (o *opener) noteUnloaded(given []candidate, links []*link.Inputs) {
	loaded, targets := map[*object.File]bool{}, map[target]bool{}
	for _, made := range links {
		targets[target{made.Format, made.Arch}] = true
		for _, file := range made.Objects {
			loaded[file] = true
		}
	}
	left := map[*source]int{}
	for _, c := range given {
		if c.named && c.source.archive && !loaded[c.file] && targets[targetOf(c.file)] {
			left[c.source]++
		}
	}
	for _, c := range given {
		if count := left[c.source]; count > 0 {
			delete(left, c.source)
			o.leaveOut(fault(finding.Unlinked, c.source.name, "left out %s that the objects do not need; name the "+
				"archives alone to check all", plain.Count(count, "member")), finding.Named)
		}
	}
}

// linkObjects makes links of objects that come without a binary, one for each architecture.
func (o *opener) linkObjects(given []candidate, origin string) {
	someEager := slices.ContainsFunc(given, func(c candidate) bool { return !c.lazy })
	var targets []target
	for _, c := range given {
		if t := targetOf(c.file); (!c.lazy || !someEager) && !slices.Contains(targets, t) {
			targets = append(targets, t)
		}
	}
	fits := map[*source]bool{}
	for _, c := range given {
		if c.lazy {
			fits[c.source] = fits[c.source] || slices.Contains(targets, targetOf(c.file))
		}
	}
	for _, c := range given {
		if c.lazy && !fits[c.source] {
			o.passBy(c.source.name, "it is for another architecture than the objects")
		}
	}
	for _, t := range targets {
		d := &draft{Inputs: t.inputs(), candidates: t.of(given), origins: []string{origin}}
		for i := range d.candidates {
			d.candidates[i].lazy = d.candidates[i].lazy && someEager
		}
		o.Links = append(o.Links, d.Inputs)
		o.complete(d)
	}
}

// complete takes a draft through its three steps. Only the second can run beside that of other drafts.
func (o *opener) complete(d *draft) {
	o.gather(d)
	o.compare(d)
	o.settle(d)
}

// gather adds what can be discovered.
func (o *opener) gather(d *draft) {
	if o.request.NoDiscover || d.Binary == nil {
		return
	}
	o.addRecipe(d)
	o.addDebugMap(d)
	if d.Binary.Linked() {
		since := len(o.Gaps)
		o.addRecognized(d)
		o.decideOwner(d)
		o.waiveObjects(d, since)
	}
}

// settle keeps what the linker loaded, and goes on into prelinked objects.
func (o *opener) settle(d *draft) {
	since := len(o.Gaps)
	loaded := o.loadedBy(d)
	o.waiveObjects(d, since)
	d.Objects, d.Incomplete = filesOf(loaded), len(loaded) == 0 || len(d.unread) > 0
	o.markUsed(loaded)
	o.afterUse(func() { o.sharePackage(d.Binary, d.Objects...) })
	if d.Binary != nil && d.Binary.Linked() {
		o.settleOwner(d)
		o.noteOpaqueBitcode(d)
		if len(loaded) > 0 && !d.searched && !d.stale {
			o.noteUnlisted(d)
		}
	}
	d.Source = strings.Join(d.origins, ", ")
	if d.recompiled {
		d.Source += "; fat LTO objects could not be compared with the binary"
	} else if d.unverified {
		d.Source += "; not all could be compared with the stripped binary"
	}
	if o.request.NoDiscover {
		return
	}
	for _, c := range loaded {
		if inner := o.innerLink(c.file, d); inner != nil {
			d.Inner = append(d.Inner, inner)
		}
	}
	o.addUnownedPrelinks(d)
}

// markUsed keeps what is in a link apart from what merely lies in the same folder.
func (o *opener) markUsed(loaded []candidate) {
	if len(o.folders) == 0 {
		return
	}
	for _, c := range loaded {
		c.source.used = true
		o.used[c.file] = true
	}
}

// innerLink returns the link that made an object, or nil if it is a compiler's. outer may be nil.
func (o *opener) innerLink(file *object.File, outer *draft) *link.Inputs {
	if made, known := o.inner[file]; known {
		return made
	}
	var noted []object.DebugObject
	if outer != nil {
		noted = outer.insides[file]
	}
	if len(noted) == 0 && len(file.DebugMap()) == 0 && len(o.recipesFor(file)) == 0 {
		return nil
	}
	o.inner[file] = nil // an object that names itself, even through others, ends here
	d := o.draftFor(file)
	if outer != nil {
		d.place.Folders = append(d.place.Folders, outer.place.Folders...)
		d.place.Move = outer.place.Move
		d.noted = noted
	}
	at := len(o.Links)
	o.complete(d)
	// Without its objects, a prelinked one has nothing to show that the binary which holds it does not.
	if len(d.Objects) == 0 && (len(file.DebugMap()) == 0 || outer != nil && outer.Binary != nil) {
		return nil
	}
	o.inner[file] = d.Inputs
	o.settleOwner(d)
	o.Links = slices.Insert(o.Links, at, d.Inputs)
	return d.Inputs
}
