// Package debuginfo finds the source lines of addresses, and the compiler that made a file, in DWARF.
//
// It serves findings that are reported, so it reads only the units that it is asked about. Damaged DWARF gives no
// answer rather than a failure, since a finding is still worth reporting without its line.
package debuginfo

import (
	"slices"
	"strings"
	"sync"

	"linkonce/internal/dwarf/die"
	"linkonce/internal/object"
)

// Info is the DWARF of one file. Its methods are safe for concurrent use, and on a nil Info, which knows nothing.
type Info struct {
	file *object.File

	mutex sync.Mutex
	data  *die.Data
	units []*unit // nil for those that no address has fallen in
	spans spans   // of the units
}

// Open reads the DWARF of an object, a linked ELF image or a debug file. The result is nil if there is none.
func Open(file *object.File) (*Info, error) {
	if file == nil {
		return nil, nil
	}
	data := die.Open(file)
	if len(data.Units) == 0 {
		return nil, data.Err()
	}
	return &Info{file: file, data: data}, nil
}

// ask runs a query on the indexes, which are built as they are needed.
func (info *Info) ask(query func()) {
	if info != nil {
		info.mutex.Lock()
		defer info.mutex.Unlock()
		query()
	}
}

// Compiler returns the compiler of the file's main unit, such as "Swift 6.3.1", and whether it optimized.
// Each is empty where it is not recorded. Nothing is indexed for this.
func (info *Info) Compiler() (name string, optimized *bool) {
	info.ask(func() {
		u := info.mainUnit()
		compiler := u.Compiler()
		name = strings.Clone(compiler.Short())
		// Swift always, and clang for Apple's systems, flag optimized code, so the flag's absence says as much.
		flagged := u.Root.Is(die.Optimized)
		if flagged || u.Language() == die.Swift || info.file.Traits().MarksOptimized && compiler.IsClang() {
			optimized = &flagged
		} else if len(compiler.Flags) > 0 {
			optimized = &compiler.Optimized
		}
	})
	return name, optimized
}

// MainFile returns the source file of the main unit, or "" if that is not a real file.
func (info *Info) MainFile() (file string) {
	info.ask(func() {
		if u := info.mainUnit(); isSource(u.Root.String(die.Name)) {
			file = u.Path()
		}
	})
	return file
}

// mainUnit returns the first Swift unit, else the first. A Swift object also has a unit for each C module it imports.
func (info *Info) mainUnit() *die.Unit {
	units := info.data.Units
	main := slices.IndexFunc(units, func(u *die.Unit) bool { return u.Language() == die.Swift })
	if main < 0 {
		main = slices.IndexFunc(units, func(u *die.Unit) bool { return !u.IsType })
	}
	return units[max(main, 0)]
}
