package excuse

// For a variable or a type that several images have.
var (
	ConstantState = named("constant-state", "the variable is const, or of a class without members")
	OwnVariable   = named("own-variable", "nothing shows that the variables of this name come from one definition")
	UnusedState   = named("unused-state", "code that can run uses the variable in at most one image")
	OnlyRead      = named("only-read", "no code can change the variable")
	MaybeConstant = named("maybe-constant",
		"only its construction is seen to write the variable, and without debug information it may be const")
	PerModule       = named("per-module", "its library is designed to have this variable in each module")
	PrivateCopy     = named("private-copy", "plugins that hide their copy of C code mostly mean to keep it apart")
	Instrumentation = named("instrumentation", "a profiler's or a sanitizer's runtime has its own state in each image")
	SharedGuard     = named("shared-guard", "a guard that the images share lets only the first construct it")
	InitializedOnce = named("initialized-once", "at most one image is sure to construct or destroy the variable")
	ComparedByName  = named("compared-by-name", "the runtime compares this type by its name")
	UntestedType    = named("untested-type", "no image throws, catches or casts to the class")
)

// For Objective-C.
var (
	LoadMethod = named("load-method", "the runtime calls the +load of every category")
	OwnMethod  = named("own-method", "a category that replaces a method of the class itself is taken to mean it")
)

// For a definition that loses to another of its name.
var (
	WeakDefault     = named("weak-default", "one definition is weak, and so meant to be replaced or merged")
	Replaceable     = named("replaceable", "programs define this name in place of a library's on purpose")
	Intercepted     = named("intercepted", "a sanitizer wraps the function")
	Toolchain       = named("toolchain-library", "the library is the toolchain's own, whose parts programs may replace")
	AmongSystem     = named("among-system", "both images are the toolchain's own runtime")
	SameInterface   = named("same-interface", "the two can stand in for each other, so the replacement may be meant")
	DroppedDefault  = named("dropped-default", "nothing uses the name, and the linker has dropped it")
	OwnCopy         = named("own-copy", "the library does not write past that copy, whose start may be as it was")
	Unreached       = named("unreached", "nothing that was loaded from the archive needs its own definition")
	NamedAsDouble   = named("named-as-double", "the winner's file is called a fake, a mock, a stub or the like")
	ServesTests     = named("serves-tests", "the winner is part of a library for tests")
	StandIn         = named("stand-in", "the winner looks written to replace it, as a test double or a hook is")
	MaybeOneVersion = named("maybe-one-version", "nothing proves that these are two versions of one library")
)
