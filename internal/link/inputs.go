package link

import "linkonce/internal/object"

// Inputs is what one run of a linker read and wrote, for one architecture.
type Inputs struct {
	Binary  *object.File // what it wrote: an image, a prelinked object, or nil if only objects were given
	Debug   *object.File // the binary's dSYM or separate debug file, where one matches
	Arch    object.Arch
	Format  object.Format
	Objects []*object.File // what it loaded, in link order
	// Incomplete says that the linker also loaded something that is not among them: bitcode, or objects that are gone.
	Incomplete bool
	Source     string    // where the list of objects came from, for the summary
	Inner      []*Inputs // the links that made the prelinked objects among Objects
	Names      *Names    // shared by the links of a run; may be nil

	// Shadowed are the strong definitions, in members that were not loaded, of names that the link has from elsewhere.
	Shadowed []Copy
	Archives []*Archive // only where something is Shadowed
	// Specializations are the strong definitions in such members that may be of a template.
	Specializations []Copy
}

// Archive is a static library that a linker searched.
type Archive struct {
	Name    string
	Members []*object.File // loaded or not
}

// Describer returns the file that has the binary's own debug information, or nil.
func (in *Inputs) Describer() *object.File {
	if in.Binary != nil && in.Binary.Linked() && in.Binary.SectionNamed(".debug_info") >= 0 {
		return in.Binary
	}
	return in.Debug
}
