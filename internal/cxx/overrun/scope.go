package overrun

import (
	"math"
	"path/filepath"
	"slices"
	"strings"

	"linkonce/internal/dwarf/die"
	"linkonce/internal/object"
	"linkonce/internal/work"
)

const (
	// smallImage is the size of code up to which every call is followed.
	smallImage = 1 << 17
	// mediumImage is the size of code up to which the allocations of any link are followed.
	mediumImage = 1 << 20
	// clientShare bounds the objects that are followed in a larger link to a part of its code.
	clientShare = 4
)

// The gaps.
const (
	tooLarge    = "a function is larger than the bound on the analysis"
	onlySome    = "in a large binary, objects outside the heap are checked at only some calls"
	noNames     = "a static binary without symbols does not show which functions allocate"
	leftToTypes = "in a large link, type-layout-mismatch compares the classes, and code is followed where it " +
		"constructs one that it does not describe; scan the binary with --no-discover to follow the rest"
	onlyClients = "in a large link, objects that do not come first are followed only where they call another's " +
		"constructor; scan the binary with --no-discover to follow the rest"
)

type span = die.Range

func codeSize(file *object.File) (size uint64) {
	for i := range file.Sections {
		if file.Sections[i].Is(object.Code) {
			size += file.Sections[i].Size
		}
	}
	return size
}

// IsRuntime reports whether a file is part of the C or C++ runtime, whose names change when its types do.
func IsRuntime(file *object.File) bool {
	name, _, _ := strings.Cut(filepath.Base(file.Path), ".")
	for _, prefix := range []string{"crt", "Scrt", "rcrt", "ld-linux", "libgcc", "libclang_rt", "libc++"} {
		if strings.HasPrefix(name, prefix) {
			return true
		}
	}
	return slices.Contains([]string{"libc", "libc_nonshared", "libm", "libpthread", "libstdc++", "libunwind"}, name)
}

// Opaque returns the objects of C and C++ whose types no debug information describes.
func Opaque(objects []*object.File) []*object.File {
	return slices.DeleteFunc(slices.Clone(objects), func(file *object.File) bool {
		return hasDebugInfo(file) || isSwift(file) || IsRuntime(file) || codeSize(file) == 0
	})
}

func isSwift(file *object.File) bool {
	return file.SectionNamed("__swift5_typeref") >= 0 || file.SectionNamed("swift5_typeref") >= 0 ||
		file.SectionNamed("__swift_modhash") >= 0 || file.SectionNamed(".swift_modhash") >= 0
}

func isMember(file *object.File) bool { return strings.HasSuffix(file.Name, ")") }

// scope is the code in which objects are looked for.
type scope struct {
	whole   []span // every call is followed
	sampled []span // every allocation is followed, and some other calls
	// foreign has the constructions of the other objects.
	foreign []construction
	gap     string
}

var everywhere = []span{{High: math.MaxUint64}}

// scope chooses the code. To follow all of a link takes as long as every other rule together, so where the objects
// show who the clients are, only those are followed, and the others where their types cannot be compared.
func (client Client) scope(pool *work.Pool) (s scope) {
	size := codeSize(client.Binary)
	if size <= smallImage {
		return scope{whole: everywhere}
	}
	if len(client.Link.Objects) == 0 || len(client.Binary.Symbols) == 0 {
		return scope{sampled: everywhere, gap: onlySome}
	}
	var loose, members []*object.File
	opaque := client.Libraries // some code has no types that could be compared
	files := client.Link.Objects
	traits := make([]struct{ native, described bool }, len(files))
	pool.Each(len(files), func(_, i int) {
		traits[i].native = !IsRuntime(files[i]) && !isSwift(files[i])
		traits[i].described = traits[i].native && hasDebugInfo(files[i])
	})
	for i, file := range files {
		if !traits[i].native {
			continue
		}
		if opaque = opaque || !traits[i].described; !isMember(file) {
			loose = append(loose, file)
		} else {
			members = append(members, file)
		}
	}
	if len(loose)+len(members) == 0 {
		return s
	}
	if fitting(loose, smallImage) == len(loose) {
		s.whole = client.spansOf(loose)
	}
	// An installed library is seldom the client of another.
	clients, first := slices.Concat(loose, slices.DeleteFunc(slices.Clone(members), isInstalled)), 0
	switch s.gap = leftToTypes; {
	case size <= mediumImage && (opaque || len(members) == 0):
		s.sampled, s.gap = everywhere, onlySome
		return s
	case opaque:
		first, s.gap = max(fitting(clients, max(mediumImage, size/clientShare)), min(len(clients), 1)), onlyClients
	case fitting(loose, mediumImage) == len(loose):
		first = len(loose)
	}
	s.sampled, s.foreign = client.spansOf(clients[:first]), client.constructions(pool, clients[first:])
	return s
}

// constructions are learnt once for each object, however many links hold it.
func (client Client) constructions(pool *work.Pool, files []*object.File) []construction {
	found := make([][]construction, len(files))
	pool.Each(len(files), func(_, i int) {
		// Of very many small objects, few import a constructor, and those need nothing remembered.
		if slices.ContainsFunc(files[i].Symbols, isImportedMember) {
			found[i] = client.Cache.constructions.Get(files[i], func() []construction {
				return constructionsIn(files[i], client.Types(files[i]))
			})
		}
	})
	return slices.Concat(found...)
}

func isImportedMember(s object.Symbol) bool {
	return s.Section == object.Undefined && (strings.HasPrefix(s.Name, "_ZN") || strings.HasPrefix(s.Name, "_ZTV"))
}

func isInstalled(file *object.File) bool { return strings.HasPrefix(file.Path, "/usr/") }

// fitting returns how many of the first objects have no more code together than a budget.
func fitting(files []*object.File, budget uint64) int {
	var total uint64
	for i, file := range files {
		if total += codeSize(file); total > budget {
			return i
		}
	}
	return len(files)
}

// spansOf finds the code of some objects. A linker keeps the functions of an object together, but for those that it
// groups by use, so each is within the object's size of one that only this object has.
func (client Client) spansOf(files []*object.File) (spans []span) {
	for _, file := range files {
		size := codeSize(file)
		for i := range file.Symbols {
			if symbol := &file.Symbols[i]; symbol.Binding != object.Weak && file.IsCode(symbol) {
				for linked := range client.Binary.Named(symbol.Name) {
					spans = append(spans, span{Low: linked.Addr - min(size, linked.Addr), High: linked.Addr + size})
					break
				}
			}
		}
	}
	return die.Joined(spans)
}
