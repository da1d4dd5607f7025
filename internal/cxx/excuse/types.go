package excuse

// For types, and for the declarations that use them.
var (
	PrivateType = named("private-type",
		"the type, or one of its template arguments, has no linkage, so each file has its own")
	OtherArguments = named("other-arguments",
		"the two have one name in the debug information, and other template arguments")
	Specialized = named("specialized",
		"two instances of a template have other fields, and their line is not seen to define the template itself")
	Attached = named("attached-name", "an ABI tag or a C++ module gives the two other names for linking")
	Namesake = named("namesake",
		"each side may have its own type of this name, and no value of it is seen to cross")
	SystemStruct = named("system-struct",
		"feature macros rename and regroup the members of the system's structs, and keep them compatible")
	RenamedMember   = named("renamed-member", "a member has another name, and nothing has moved")
	AddedEnumerator = named("added-enumerator", "one side has more enumerators, and those that both have are equal")
	ReservedSpace   = named("reserved-space",
		"in C, members that only one side has may stand in the other's reserved space")
	HiddenTail = named("hidden-tail",
		"the shorter struct is the start of the longer, which is how C hides members")
	VoidPointer = named("void-pointer", "a pointer to void is passed like any other")
	Handle      = named("handle",
		"in C, a pointer to a struct that is not complete, or to a union, stands for any other")
	EnumAsInteger = named("enum-as-integer", "in C, an enumeration is passed like the integer of its size")
	NoPrototype   = named("no-prototype", "the declaration says nothing of the parameters")
	NoBound       = named("no-bound", "the declaration says nothing of the length of the array")
	AddressOnly   = named("address-only", "the code is only seen to take its address")
)
