package excuse

// For variables and virtual tables, and for any kind of name.
var (
	Library = named("library",
		"the standard library and the compiler vary their own definitions compatibly")
	Closure = named("closure",
		"compilers number lambdas and unnamed types differently, so one name may be two things")
	EmptySlot = named("empty-slot",
		"GCC empties the slots of a table that cannot be called, and so does -fno-rtti")
	StartUp     = named("start-up-value", "one compiler works out a value that another leaves to start-up code")
	OtherSymbol = named("other-symbol",
		"one function can have several symbols: aliases, the variants of a destructor, and each compiler's mangling")
	CompilersText = named("compilers-text",
		"the compiler wrote that string: it is the name of a file or a function, a time, or a sanitizer's table")
	OtherOptimization = named("other-optimization",
		"the copies were built for one processor, and only one of them had a use for the extension")
)
