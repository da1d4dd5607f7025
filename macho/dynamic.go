package macho

import (
	"slices"

	gomacho "github.com/blacktop/go-macho"
	"github.com/blacktop/go-macho/types"

	"linkonce/internal/object"
)

var dylibCommands = []types.LoadCmd{
	types.LC_ID_DYLIB, types.LC_RPATH, types.LC_LOAD_DYLIB, types.LC_LOAD_WEAK_DYLIB, types.LC_REEXPORT_DYLIB,
	types.LC_LOAD_UPWARD_DYLIB, types.LC_LAZY_LOAD_DYLIB,
}

// Dynamic implements object.Details.
func (r *reader) Dynamic() (*Dynamic, error) {
	parsed, err := r.parseCommands(dylibCommands)
	if err != nil {
		return nil, err
	}
	d := &Dynamic{Runnable: r.file.Kind == object.Executable, Merges: parsed.Flags&types.WeakDefines != 0}
	for _, load := range parsed.Loads {
		switch c := load.(type) {
		case *gomacho.IDDylib:
			d.InstallName = c.Name
		case *gomacho.Rpath:
			d.RunPaths = append(d.RunPaths, c.Path)
		}
		if dylib, flags := neededBy(load); dylib != nil {
			flags |= dylib.Flags
			d.Needs = append(d.Needs, Need{
				Name: dylib.Name, Optional: flags&types.DYLIB_USE_WEAK_LINK != 0,
				Reexport: flags&types.DYLIB_USE_REEXPORT != 0, Upward: flags&types.DYLIB_USE_UPWARD != 0,
				Delayed: flags&types.DYLIB_USE_DELAYED_INIT != 0,
			})
		}
	}
	lazy, err := r.lazyLibraries()
	if err != nil {
		return nil, err
	}
	for _, each := range lazy { // after all that have an ordinal
		d.Needs = append(d.Needs, each.Need)
	}
	return d, nil
}

// neededBy returns the library that a command names, if it does, with the flags that the kind of command implies.
func neededBy(load gomacho.Load) (*gomacho.Dylib, types.DylibUseFlags) {
	switch c := load.(type) {
	case *gomacho.LoadDylib:
		return &c.Dylib, 0
	case *gomacho.LazyLoadDylib:
		return &c.Dylib, types.DYLIB_USE_DELAYED_INIT
	case *gomacho.WeakDylib:
		return &c.Dylib, types.DYLIB_USE_WEAK_LINK
	case *gomacho.ReExportDylib:
		return &c.Dylib, types.DYLIB_USE_REEXPORT
	case *gomacho.UpwardDylib:
		return &c.Dylib, types.DYLIB_USE_UPWARD
	}
	return nil, 0
}

// Linkage implements object.Details.
func (r *reader) Linkage() (*Linkage, error) {
	exports, err := r.exports()
	if err != nil {
		return nil, err
	}
	imports, err := r.importedNames()
	if err != nil {
		return nil, err
	}
	lazy, err := r.lazyImports()
	if err != nil {
		return nil, err
	}
	linkage := object.NewLinkage(exports, append(imports, lazy...))
	linkage.Complete = true
	return linkage, nil
}

// dyldInfo returns the command that images without chained fixups have, if it is whole.
func (r *reader) dyldInfo() (c command, ok bool) {
	if c = r.command(types.LC_DYLD_INFO_ONLY); c.data == nil {
		c = r.command(types.LC_DYLD_INFO)
	}
	return c, len(c.data) >= 48
}

// tableOf returns the bytes whose offset and size a command holds at a place, and that offset.
func (r *reader) tableOf(what string, c command, at int) (table []byte, offset uint64, err error) {
	if len(c.data) < at+8 {
		return nil, 0, nil
	}
	table, err = r.file.Table(what, word(c.data, at), 1, word(c.data, at+4))
	return table, word(c.data, at), err
}

// Hooks implements object.Details.
func (r *reader) Hooks() (initializers, finalizers []uint64) {
	return r.hooksIn(types.ModInitFuncPointers, types.InitFuncOffsets), r.hooksIn(types.ModTermFuncPointers)
}

func (r *reader) hooksIn(kinds ...types.SectionFlag) (targets []uint64) {
	for _, kind := range kinds {
		section := slices.IndexFunc(r.headers,
			func(h sectionHeader) bool { return h.flags()&types.SectionType == kind })
		if section < 0 {
			continue
		}
		entries := r.file.Contents(section)
		for at := 0; at+4 <= len(entries); at += 4 {
			if kind == types.InitFuncOffsets {
				targets = append(targets, r.base+word(entries, at))
			} else if at%r.pointerSize == 0 {
				targets = append(targets, r.PointerAt(r.file.Sections[section].Addr+uint64(at)).Addr)
			}
		}
	}
	return targets
}
