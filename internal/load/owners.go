package load

import (
	"path/filepath"
	"slices"
	"strings"

	"linkonce/internal/finding"
	"linkonce/internal/load/buildtree"
	"linkonce/internal/load/filekind"
	"linkonce/internal/load/linklist"
	"linkonce/internal/load/stale"
	"linkonce/internal/object"
)

// OwnerOf says whose a binary is. One that was only followed is ready-made.
func (s *Set) OwnerOf(binary *object.File) finding.Owner {
	if owner, known := s.owners.Load(binary.Path); known {
		return owner.(finding.Owner)
	}
	return finding.ReadyMade
}

// ownerByPlace says whose an image is, as far as its path can tell.
func (o *opener) ownerByPlace(path string) finding.Owner {
	switch {
	case o.named[path]:
		return finding.Named
	case o.isMainExecutable(strings.TrimSuffix(buildtree.Real(path), buildtree.DebugDylibSuffix)):
		return finding.Own
	}
	return finding.ReadyMade
}

// isMainExecutable reports whether an image is that of an app, an extension, a test bundle, or a bundle that was named.
func (o *opener) isMainExecutable(path string) bool {
	bundles := bundlesAround(path)
	if len(bundles) == 0 {
		return false
	}
	home, kind := bundles[0], filepath.Ext(bundles[0])
	name, within := strings.TrimSuffix(filepath.Base(home), kind), filepath.Dir(path)
	renamed := kind == ".app" && (within == home || within == home+"/Contents/MacOS") &&
		!filekind.IsRegular(filepath.Join(within, name)) && filekind.IsProgram(path)
	switch {
	case filepath.Base(path) != name && !renamed:
		return false
	case kind == ".app" && strings.HasSuffix(name, "-Runner"): // Xcode's copy of XCTRunner, which hosts UI tests
		return false
	case slices.ContainsFunc(o.folders, func(f *folder) bool { return f.root == home }):
		return true
	}
	// A vendor's framework may bring apps and services of its own.
	return kind != ".bundle" && kind != ".plugin" &&
		!slices.ContainsFunc(bundles, func(bundle string) bool { return filepath.Ext(bundle) == ".framework" })
}

// ownerOfUnread says who needs an image in a folder that cannot be read.
func (o *opener) ownerOfUnread(path string, why finding.Fault) finding.Owner {
	switch owner := o.ownerByPlace(path); {
	case owner != finding.ReadyMade:
		return owner
	case o.finder.IsProduct(path):
		return finding.Own
	case why == finding.Damaged:
		return finding.Nobody // unless a program turns out to load it
	}
	return finding.ReadyMade
}

// isCompiledHere reports whether the objects in a debug map are, or were, on this machine. Archives count only where
// there is nothing else, since a vendor links the same toolchain's.
func (o *opener) isCompiledHere(d *draft, noted []object.DebugObject) bool {
	var loose, archives []string
	for _, entry := range noted {
		if path, member := linklist.SplitMember(entry.Path); member == "" {
			loose = append(loose, path)
		} else {
			archives = append(archives, path)
		}
	}
	if len(loose) == 0 {
		loose = slices.Compact(archives)
	}
	return slices.ContainsFunc(loose, func(written string) bool {
		path, found := d.place.Find(written)
		switch {
		case filepath.IsAbs(written) && path == written:
			return found || o.isBuildFolder(filepath.Dir(path))
		case !found:
			return false
		}
		// It was found by its name, which one of the user's objects may share with a vendor's.
		namesake := o.mappedSource(d, written)
		o.store.load(namesake)
		files := filesOf(targetOf(d.Binary).of(candidatesIn([]entry{{source: namesake}})))
		return slices.ContainsFunc(d.judge.CheckEach(o.pool, files), stale.Verdict.Present)
	})
}

// isBuildFolder reports whether a folder is there, and lies where the user is scanning.
func (o *opener) isBuildFolder(path string) bool {
	if build, _, ofXcode := strings.Cut(path, "/Intermediates.noindex/"); ofXcode && buildtree.IsFolder(build) {
		path = build
	}
	if !filepath.IsAbs(path) || !buildtree.IsFolder(path) {
		return false
	}
	holds := func(root string) bool {
		_, inside := buildtree.Within(root, path)
		return inside && root != filepath.Dir(root)
	}
	return holds(o.working) || slices.ContainsFunc(o.folders, func(f *folder) bool { return holds(f.root) })
}

// hasOwnSources reports whether a binary was compiled in the scanned folders, or most sources that it names lie there.
// A few may be namesakes.
func (o *opener) hasOwnSources(d *draft) bool {
	var here, all int
	for name := range sourceNames(d.judge.Names()) {
		if linklist.IsSourceName(name) && !slices.Contains(startUpSources, name) {
			all++
			here += rank(slices.ContainsFunc(o.folders, func(f *folder) bool { return f.Sources[name] }))
		}
	}
	if 2*here > all {
		return true
	}
	// A debug file may be the system's, and is large.
	return d.Debug == nil && slices.ContainsFunc(d.units(), func(u unit) bool { return o.isBuildFolder(u.folder) })
}

// decideOwner takes a binary for the user's own if the build has left something of it. The members of a static library
// are no such sign, since an installed tree has those beside the binaries that were linked with them elsewhere.
func (o *opener) decideOwner(d *draft) {
	isLeft := func(c candidate) bool { return c.named || !c.source.archive }
	if d.owner == finding.ReadyMade &&
		(slices.ContainsFunc(d.candidates, isLeft) || len(d.unread) > 0 || o.hasOwnSources(d)) {
		d.owner = finding.Own
	}
}

// waiveObjects excuses a ready-made binary from the objects that were found gone or stale since a gap was recorded.
func (o *opener) waiveObjects(d *draft, since int) {
	if d.Binary == nil || !d.Binary.Linked() || d.owner != finding.ReadyMade {
		return
	}
	for i := range o.Gaps[since:] {
		if gap := &o.Gaps[since+i]; gap.Fault == finding.Gone && gap.Owner == finding.Own {
			gap.Owner = finding.ReadyMadePart
		}
	}
}

// settleOwner keeps whose a link's binary is, and records what it lacks as a whole.
func (o *opener) settleOwner(d *draft) {
	o.decideOwner(d)
	o.owners.Store(d.Binary.Path, d.owner)
	if len(d.Objects) == 0 && len(d.bitcode()) == 0 {
		o.note(finding.Gap{
			File: d.Binary.Name, Arch: string(d.Arch), Fault: finding.NoObjects, Owner: d.owner,
			Cause: "no object was found for it; " + finding.HowToFindObjects,
		})
	}
}

// OwnerOfCompanion says who needs a file that an object names, such as a .dwo or a .pcm. A static library from a
// vendor names those on the vendor's machine.
func OwnerOfCompanion(of *object.File, path string) finding.Owner {
	_, member := linklist.SplitMember(of.Name)
	isFramework := slices.Contains(strings.Split(of.Path, "/"), filepath.Base(of.Path)+".framework")
	shipped := member != "" || isFramework || len(of.DebugMap()) > 0
	if !shipped || filepath.IsAbs(path) && buildtree.IsFolder(filepath.Dir(path)) ||
		filekind.IsRegular(strings.TrimSuffix(path, filepath.Ext(path))+".o") {
		return finding.Own
	}
	return finding.ReadyMadePart
}

// withoutStubs drops Xcode's stub executables and preview libraries, which hold none of the user's code.
// It returns the stubs, since their programs start there.
func withoutStubs(binaries []*object.File) (kept, stubs []*object.File) {
	for _, binary := range binaries {
		switch {
		case isStub(binary):
			stubs = append(stubs, binary)
		case !buildtree.IsPreviewDylib(binary.Path):
			kept = append(kept, binary)
		}
	}
	return kept, stubs
}

// isStub goes by the executable itself, since the library may be left over from a build with other settings.
func isStub(binary *object.File) bool {
	if binary.Kind != object.Executable || buildtree.DebugDylib(binary.Path) == "" {
		return false
	}
	dynamic, err := binary.Dynamic()
	return binary.DebugDylib != "" || err == nil && slices.ContainsFunc(dynamic.Needs,
		func(need object.Need) bool { return strings.HasSuffix(need.Name, buildtree.DebugDylibSuffix) })
}
