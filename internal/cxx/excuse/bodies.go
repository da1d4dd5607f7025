package excuse

// For functions.
var (
	SystemHeader = named("system-header",
		"the system's headers define one function in several ways, by language version, and keep them compatible")
	OneHeader      = named("one-header", "the files reach one definition by two paths")
	Pasted         = named("pasted", "the same text, or the same macro, defines it in each place")
	AlikeSoFar     = named("alike-so-far", "it is written in two places, and the code of both is the same")
	OtherRegisters = named("other-registers",
		"the copies compute the same, and only keep or reach their values differently")
	CompilersCall = named("compilers-call",
		"a compiler adds or drops that call by itself, as it does to clean up after an exception")
	GuessedOverride = named("guessed-override",
		"GCC calls the one override that a file sees, after it has compared that with the table's slot")
	MovedCall      = named("moved-call", "the other copy makes that call too, from a piece that was split off")
	CompilerSwitch = named("compiler-switch",
		"the line depends on the compiler or the version of the language, and headers vary with those compatibly")
	LanguageVersion = named("language-version",
		"another version of the language can elide that call, evaluate it while compiling, or choose another overload")
	PerFile = named("per-file",
		"the line has __COUNTER__, __LINE__ or the like, which changes from file to file")
	Distances = named("distances",
		"the numbers are distances between things that each file lays out as it likes")
	Reordered = named("reordered", "a scheduler has put the same instructions in another order")
	Assertion = named("assertion",
		"only one copy has an assertion: a branch to something that does not return, or that is told its line")
	RuntimeOption = named("runtime-option", "exceptions, type information or a sanitizer are on for only one copy")
	Consequence   = named("consequence",
		"another finding explains it: a type, a table or a definition that it uses differs")
)
