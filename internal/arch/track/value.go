package track

// Value is what is known of a register or slot: a kind, an identity within the kind, and a biased offset.
// Pointers into one region differ only in the offset, so they order by address and add like numbers.
type Value uint64

// Kind says how to read a value.
type Kind uint8

// The kinds.
const (
	unknownKind   Kind = iota
	constantKind       // the identity is 1 for an address, so that a number is never taken for one
	OwnKind            // into the base
	StackKind          // into the stack, counted from the latest entry
	ForeignKind        // into a region that the convention hands to an entry
	AllocatedKind      // into what a call returned; see aged for the identity

	choiceKind  // one of several code addresses; the identity indexes Analyzer.choices
	fetchedKind // the contents of a fixed slot, such as an import's; the offset is the slot's address,
	// and the identity what was added to the contents
	returnKind      // the contents of Options.ReturnSlot
	nullsKind       // the outcome of tests for null
	tableEntryKind  // an entry of Analyzer.table
	tableTargetKind // the address computed from that entry
)

const (
	offsetBits = 40
	idBits     = 20
	bias       = 1 << (offsetBits - 1)
)

// Nothing known, and the starts of regions.
const (
	Unknown     Value = 0
	zero              = Value(constantKind)<<(offsetBits+idBits) | bias
	addressZero       = zero | 1<<offsetBits
	Own               = Value(OwnKind)<<(offsetBits+idBits) | bias
	EntryStack        = Value(StackKind)<<(offsetBits+idBits) | bias
	Foreign           = Value(ForeignKind)<<(offsetBits+idBits) | bias
)

func newValue(k Kind, id uint64) Value {
	return Value(k)<<(offsetBits+idBits) | Value(id&(1<<idBits-1))<<offsetBits | bias
}

// Number returns the value of a constant.
func Number(n int64) Value { return zero.Plus(n) }

// Fetched returns the value that is read from a fixed slot, with a small number added.
func Fetched(slot, added uint64) Value { return newValue(fetchedKind, added) + Value(slot) }

// Kind returns the kind.
func (v Value) Kind() Kind { return Kind(v >> (offsetBits + idBits)) }

// Offset returns the distance from the start of the region.
func (v Value) Offset() int64 { return int64(v&(1<<offsetBits-1)) - bias }

func (v Value) id() int { return int(v >> offsetBits & (1<<idBits - 1)) }

// Region returns the start of what a pointer points into.
func (v Value) Region() Value { return v&^(1<<offsetBits-1) | bias }

// InFrame reports whether a value points into the function's own stack frame, at a known distance from its top.
func (v Value) InFrame() bool { return v.Region() == EntryStack && v.Offset() < 0 }

// Size returns a number that is small enough to be the size of an object.
func (v Value) Size() (uint32, bool) { return uint32(v - zero), v-zero < MaxOffset }

// Address returns a constant, which code that is not position-independent does not tell from an address.
func (v Value) Address() (uint64, bool) { return uint64(v.Offset()), v.Kind() == constantKind }

// Fetched returns the fixed slot from which a value was read, and what was then added to it.
func (v Value) Fetched() (slot, added uint64, ok bool) {
	return uint64(v.Offset()), uint64(v.id()), v.Kind() == fetchedKind
}

func (v Value) isPointer() bool { return v.Kind()-OwnKind <= AllocatedKind-OwnKind }

// Plus adds a number. Sums that leave the region, and sums with other kinds, are unknown.
func (v Value) Plus(n int64) Value {
	sum := v + Value(n)
	if n != 0 && (v.Kind()-1 >= AllocatedKind || (sum^v)>>offsetBits != 0) {
		return Unknown
	}
	return sum
}

// maxAge ends the identities that count allocations back from the latest. Other calls' results lie above.
const maxAge = 7

// aged is the value after one more allocation.
func (v Value) aged() Value {
	switch {
	case v.Kind() != AllocatedKind || v.id() >= maxAge:
		return v
	case v.id() == maxAge-1:
		return Unknown
	}
	return v + 1<<offsetBits
}

// narrowed is the value after a write to the lower half of a register.
func (v Value) narrowed() Value {
	if v.Kind() != constantKind {
		return Unknown
	}
	return Number(int64(uint32(v.Offset())))
}
