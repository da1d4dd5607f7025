package rules

import (
	"cmp"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"linkonce/internal/cxx/compare"
	"linkonce/internal/cxx/facts"
	"linkonce/internal/cxx/images"
	"linkonce/internal/cxx/odr"
	"linkonce/internal/dwarf/die"
	"linkonce/internal/finding"
	"linkonce/internal/link"
	"linkonce/internal/object"
	"linkonce/internal/plain"
	"linkonce/internal/run"
	"linkonce/internal/source"
)

// These bound how many of a library's duplicates a message names.
const (
	maxNamed       = 8
	maxNamesLength = 300
)

// duplicate is something that several images of a program have.
type duplicate struct {
	Symbol, Name string
	Noun         string // what it is, such as "class"
	Library      string // what its name says of where it is from, for when no archive is known
	Places       []place
}

// place is where one image has a duplicate.
type place struct {
	Image    *link.Image
	Symbol   *object.Symbol // nil where it is stripped
	Addr     uint64
	Location *finding.Location
	Kept     bool // the loader binds the others to it
}

// embedding is the duplicates that have one cause: the same images have them, from the same static library.
type embedding struct {
	Library    string // "" if that is not known
	Images     []*link.Image
	Duplicates []duplicate

	unlisted []duplicate   // lesser ones, which only count towards the identity
	archived bool          // Library is the name of an archive
	takers   []*link.Image // those that are shown to have it from there
}

// searchOf makes an analysis of a search between the images of a program.
func searchOf[T any](name string, search func(*link.Program) images.Result[T]) *run.Analysis[images.Result[T]] {
	return &run.Analysis[images.Result[T]]{
		Name: name, For: run.Programs, Compute: func(s *run.Subject) images.Result[T] { return search(s.Program) },
	}
}

// foundBy returns what a search has found, and records what it could not check.
func foundBy[T any](p *run.Pass, search *run.Analysis[images.Result[T]]) []T {
	result := search.Of(p.Subject)
	for file, reason := range result.Unchecked {
		p.BlindTo(reason, file)
	}
	return result.Found
}

// groupDuplicates returns the embeddings in the order of their first duplicates.
func groupDuplicates(duplicates []duplicate) (groups []embedding) {
	for _, d := range duplicates {
		e := embeddingOf(d)
		at := slices.IndexFunc(groups, func(other embedding) bool {
			return other.Library == e.Library && slices.Equal(other.Images, e.Images)
		})
		if at < 0 {
			groups = append(groups, e)
		} else {
			groups[at].Duplicates = append(groups[at].Duplicates, d)
		}
	}
	return withUnnamed(groups)
}

// withUnnamed gives what has no library to the one library that the same images have, where only names tell of that.
// So a stripped library's Objective-C classes go with its Swift module.
func withUnnamed(groups []embedding) []embedding {
	for i := range groups {
		var named []*embedding
		for j := range groups {
			if other := &groups[j]; other.Library != "" && slices.Equal(other.Images, groups[i].Images) {
				named = append(named, other)
			}
		}
		if groups[i].Library == "" && len(named) == 1 && !named[0].archived {
			named[0].Duplicates = append(named[0].Duplicates, groups[i].Duplicates...)
			groups[i].Duplicates = nil
		}
	}
	return slices.DeleteFunc(groups, func(e embedding) bool { return e.Duplicates == nil })
}

func embeddingOf(d duplicate) embedding {
	e := embedding{Duplicates: []duplicate{d}}
	for _, at := range d.Places {
		if !slices.Contains(e.Images, at.Image) {
			e.Images = append(e.Images, at.Image)
		}
		if archive, _ := object.SplitMember(at.Image.Origin(at.Symbol)); archive != "" {
			if e.Library = cmp.Or(e.Library, filepath.Base(archive)); e.Library == filepath.Base(archive) {
				e.takers = append(e.takers, at.Image)
			}
		}
	}
	e.archived = e.Library != ""
	e.Library = cmp.Or(e.Library, d.Library)
	return e
}

// withState adds to each embedding the variables that came with it, so that they are not reported apart.
func withState(p *run.Pass, groups []embedding) []embedding {
	if len(groups) == 0 {
		return nil
	}
	for _, variables := range groupDuplicates(stateDuplicates(p)) {
		at := slices.IndexFunc(groups, func(e embedding) bool {
			return slices.Equal(e.Images, variables.Images) &&
				(e.Library == variables.Library || !variables.archived && !e.archived)
		})
		if at >= 0 {
			groups[at].Duplicates = append(groups[at].Duplicates, variables.Duplicates...)
			variables.supersede(p)
		}
	}
	return groups
}

func (e *embedding) supersede(p *run.Pass) {
	for _, d := range e.Duplicates {
		p.Supersede(d.Symbol)
	}
}

// Counts returns the like of "3 classes and 1 variable".
func (e *embedding) Counts() string {
	var nouns []string
	count := map[string]int{}
	for _, d := range e.Duplicates {
		if count[d.Noun]++; count[d.Noun] == 1 {
			nouns = append(nouns, d.Noun)
		}
	}
	for i, noun := range nouns {
		nouns[i] = strings.Replace(plain.Count(count[noun], noun), "classs", "classes", 1)
	}
	return sentence(nouns)
}

// sentence joins items as in "a, b and c".
func sentence(items []string) string {
	if len(items) < 2 || len(items) > maxListed {
		return abridged(items)
	}
	return strings.Join(items[:len(items)-1], ", ") + " and " + items[len(items)-1]
}

func imageNames(list []*link.Image) string {
	names := make([]string, len(list))
	for i, image := range list {
		names[i] = image.Name
	}
	return sentence(names)
}

// What returns the one duplicate by name, or counts them, and says which library they are from.
func (e *embedding) What() string {
	if e.Library != "" {
		return e.which() + " of " + e.Library
	}
	return e.which()
}

func (e *embedding) which() string {
	if len(e.Duplicates) == 1 {
		return "the " + e.Duplicates[0].Noun + " " + e.Duplicates[0].Name
	}
	return e.Counts()
}

// Verb chooses the form that goes with What.
func (e *embedding) Verb(singular, plural string) string {
	if len(e.Duplicates) == 1 {
		return singular
	}
	return plural
}

// Names returns a line that lists the duplicates, or "" if What names the only one.
func (e *embedding) Names() string {
	if len(e.Duplicates) == 1 {
		return ""
	}
	names := make([]string, len(e.Duplicates))
	for i, d := range e.Duplicates {
		names[i] = d.Name
	}
	most := maxNamed
	for most > 3 && len(plain.List(names, most)) > maxNamesLength {
		most--
	}
	return "they are " + plain.List(names, most)
}

var libraryVersion = regexp.MustCompile(`(\.\d+)+(\.dylib)?$`)

// stableName is the same in each program and release: a library's name without its version, or "" for an executable.
func stableName(image *link.Image) string {
	if image.Runnable {
		return ""
	}
	return libraryVersion.ReplaceAllString(filepath.Base(image.Name), "$2")
}

// identify fills in what a baseline goes by, and returns the identity: the libraries that hold the duplicates, with the
// Swift module or else the first name. It holds no archive's name, since only some scans of a program learn that.
func (e *embedding) identify(f *finding.Finding) string {
	var holders []string
	for _, image := range e.Images {
		if name := stableName(image); name != "" {
			holders = append(holders, name)
		}
	}
	slices.Sort(holders)
	with := func(last string) string { return strings.Join(append(slices.Clip(holders), last), "\x00") }
	for _, d := range e.Duplicates {
		if d.Library != "" { // a Swift type's symbol goes with stripping
			d.Symbol = d.Name
		}
		f.Names = append(f.Names, d.Symbol)
	}
	first := slices.MinFunc(slices.Concat(e.Duplicates, e.unlisted), func(a, b duplicate) int {
		return cmp.Compare(a.Symbol, b.Symbol)
	})
	f.Scope = with("images")
	if e.archived {
		f.Former = with(e.Library)
		return with(cmp.Or(first.Library, first.Symbol))
	}
	return with(cmp.Or(e.Library, first.Symbol))
}

// Copies has one entry for each image's copy of the first duplicate.
func (e *embedding) Copies() (copies []finding.ReportedCopy) {
	for _, at := range e.Duplicates[0].Places {
		from := at.Image.Origin(at.Symbol)
		entry := finding.ReportedCopy{
			Object: cmp.Or(from, at.Image.Name), Image: at.Image.Name, Location: at.Location, Kept: at.Kept,
		}
		if at.Symbol != nil && !at.Image.File.IsCode(at.Symbol) {
			entry.Size = at.Symbol.Size
		}
		copies = append(copies, entry)
	}
	return copies
}

// Report reports the embedding under its first duplicate, and accounts for the others.
// It is only a note where all the images are the system's.
func (e *embedding) Report(p *run.Pass, level finding.Level, text finding.Text) {
	first := e.Duplicates[0]
	f := finding.Finding{Level: level, Symbol: first.Symbol, Name: first.Name, Copies: e.Copies()}
	if !slices.ContainsFunc(e.Images, func(image *link.Image) bool { return !image.System }) {
		f.Level = finding.Note
	}
	for _, kept := range []bool{false, true} { // the author of a definition that loses is the one to be surprised
		for _, at := range first.Places {
			if at.Location != nil && at.Kept == kept {
				addPlace(&f, *at.Location, "the definition in "+at.Image.Name)
			}
		}
	}
	identity := e.identify(&f)
	f.Cause = e.rootCause(p)
	p.Report(f, identity, text)
	e.supersede(p)
}

// ReportVerdict is Report at the level of a verdict, with the reason why that is no higher.
func (e *embedding) ReportVerdict(p *run.Pass, v compare.Verdict, text finding.Text) {
	if v.Excuse != nil {
		text.Cause = append(text.Cause, "this may be harmless, because "+v.Excuse.Reason)
	}
	e.Report(p, levelOf(v.Certainty), text)
}

// Fixes says how to have the library once.
func (e *embedding) Fixes() []string {
	library, form := cmp.Or(e.Library, "the code that they have in common"), "a shared library"
	if e.Images[0].File.Traits().TwoLevelNames {
		form = "a dynamic library or framework (in a Swift package, a product of type .dynamic)"
	}
	return []string{fmt.Sprintf("link %s once: make it %s, and link %s against that", library, form,
		imageNames(e.Images))}
}

// rootCause is two versions of a library where the sources of the first duplicate show that, and else its being twice.
func (e *embedding) rootCause(p *run.Pass) (cause finding.Cause) {
	var sites []odr.Site
	for _, at := range e.Duplicates[0].Places {
		if at.Location != nil {
			path := source.Under(p.Sources.Dir(), at.Location.File)
			sites = append(sites,
				odr.Site{Unit: facts.OfImage(at.Image), Source: &die.Source{Path: path}, Line: at.Location.Line})
		}
	}
	if len(sites) > 1 {
		cause, _ = causeOf(p, ownerOf(e.Duplicates[0].Symbol), sites[0], sites[1], odr.Setting{})
	}
	switch {
	case cause.Kind == finding.Versions, cause.Kind == finding.Namesake:
	case e.Library != "":
		cause = finding.Cause{Kind: finding.Embedded, Key: "library " + e.Library, Fix: e.Fixes()[0],
			Summary: e.Library + " is linked into each of " + imageNames(e.Images)}
	default: // the same source is in each, and the finding itself says best what to do
		cause.Summary, cause.Fix = "", ""
	}
	return cause
}

// cause names the static library, where the inputs show one.
func (e *embedding) cause() []string {
	if !e.archived {
		return nil
	}
	return []string{"cause: the static library " + e.Library + " is linked into " + imageNames(e.takers)}
}

func declaredAt(p *run.Pass, image *link.Image, symbol *object.Symbol) *finding.Location {
	if d := images.DeclarationOf(image, symbol); d != nil && d.Source != nil {
		return p.Locate(image.File, d.Source.Path, d.Line)
	}
	return nil
}

// exportFix says how the loader comes to merge something that a header defines.
func exportFix(p *run.Pass, what string) string {
	fix := `export ` + what + ` from every image: mark it __attribute__((visibility("default")))`
	if p.Program.Format.Traits().TwoLevelNames {
		return fix + ", and keep it in any list of exported symbols"
	}
	fix += ", keep it out of a version script's local names, and link without -Bsymbolic"
	if slices.ContainsFunc(p.Program.Images, func(image *link.Image) bool { return image.Plugin }) {
		fix += "; for a plugin, link the executable with -rdynamic, and have it or one of its libraries use " + what +
			" too"
	}
	return fix
}
