package object

// Traits is what holds for the files of a format. Code outside the readers asks for a trait, never for the format.
type Traits struct {
	FormatName string

	SizedSymbols      bool // symbols state their sizes; else one extends to the next
	CompleteStarts    bool // an image that lists function starts lists them all
	ThreadDescriptors bool // a thread-local's symbol names a descriptor, which leads to its storage
	ThreadZerosShare  bool // in an image, zero-filled thread-locals share addresses with the sections after them

	WholeSections bool // the linker keeps or drops whole sections, so distances inside one stay; else single symbols
	Groups        bool // link-once definitions are in groups, which tells them from weak ones meant to be replaced
	FirstWins     bool // every linker takes each link-once name from the first object that has it
	TwoLevelNames bool // each import names its library; else the loader searches all of them

	RelocatedDebug bool // an object's DWARF needs its relocations applied
	SplitDebug     bool // an object's DWARF may be in a .dwo file
	DebugBundles   bool // an image's DWARF is in a dSYM bundle; else in a debug file
	MarksOptimized bool // clang flags each optimized unit, so the flag's absence says as much
}

var traits = [...]Traits{
	MachO: {
		FormatName: "Mach-O", CompleteStarts: true, ThreadDescriptors: true, TwoLevelNames: true,
		DebugBundles: true, MarksOptimized: true,
	},
	ELF: {
		FormatName: "ELF", SizedSymbols: true, ThreadZerosShare: true, WholeSections: true, Groups: true,
		FirstWins: true, RelocatedDebug: true, SplitDebug: true,
	},
}

// Traits returns what holds for every file of the format.
func (f Format) Traits() *Traits { return &traits[f] }

// Traits returns what holds for the file.
func (f *File) Traits() *Traits { return f.Format.Traits() }
