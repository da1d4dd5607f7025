package excuse

// For Swift that may have been compiled against another version of a module.
var (
	AsksMetadata = named("asks-metadata",
		"the helper takes the layout from the type's metadata when it runs, and so fits any version")
	SameFootprint = named("same-footprint", "the helpers are other code that counts the same references")
	PrivateModule = named("private-module", "the module is linked twice, so a client may mean either copy")
	Evolution     = named("library-evolution",
		"the module was built with library evolution, which keeps its layouts from its clients")
	InternalType   = named("internal-type", "only types that the module keeps to itself differ")
	NoRequirements = named("no-requirements", "the protocol has no requirements")
	SameWitnesses  = named("same-witnesses", "the witnesses do the same")
)
