package instr

// Operation is what an instruction computes, apart from where its operands are. It serves to compare code.
type Operation struct {
	// Code stands for what it computes and at which width: the opcode without registers, displacement and immediates.
	// It is the same for the short and long encodings of one immediate or branch, and differs between conditions.
	// It is 0 for an instruction that is not understood, and has no meaning across instruction sets.
	Code uint32
	// Constant is an immediate that is no memory displacement, branch distance or address. Its sign is extended from
	// the width of the operation, and a floating-point number is given by its bits. What is added to a register counts
	// even where the sum is an address, as on the stack.
	Constant    int64
	HasConstant bool
	// Moves says that it only copies a value between registers, or to or from memory, and has no constant.
	// Extending a sign is more than that.
	Moves   bool
	Padding bool // it is a nop of any length, a filler between functions, or marks a target of indirect branches
	Thread  bool // it reads the thread pointer
}
