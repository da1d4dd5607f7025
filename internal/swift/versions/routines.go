package versions

import (
	"strconv"

	"linkonce/internal/arch/instr"
)

// routine is a function of the runtime that helpers call.
type routine struct {
	does    action
	operand instr.Reg // None for the first argument
}

type action uint8

const (
	countsValue   action = iota // retains or releases the reference that it is given
	countsAddress               // copies or destroys the weak or unowned reference at an address
	copiesBytes
)

var routines = func() map[string]*routine {
	all := map[string]*routine{}
	add := func(does action, names ...string) {
		for _, name := range names {
			all[name] = &routine{does, instr.None}
		}
	}
	add(copiesBytes, "memcpy", "memmove")
	add(countsValue, "objc_retain", "objc_release", "objc_retainBlock", "_Block_copy", "_Block_release")
	for _, name := range []string{
		"retain", "release", "bridgeObjectRetain", "bridgeObjectRelease", "unknownObjectRetain", "unknownObjectRelease",
		"errorRetain", "errorRelease", "unownedRetain", "unownedRelease",
	} {
		add(countsValue, "swift_"+name, "swift_"+name+"_n", "swift_nonatomic_"+name, "swift_"+name+"Direct")
	}
	for _, kind := range []string{"swift_weak", "swift_unknownObjectWeak", "swift_unknownObjectUnowned"} {
		add(countsAddress, kind+"CopyInit", kind+"TakeInit", kind+"CopyAssign", kind+"TakeAssign", kind+"Destroy")
	}
	for register := range instr.None { // Apple's arm64 runtime has an entry for each
		for _, name := range []string{"objc_retain_x", "objc_release_x"} {
			all[name+strconv.Itoa(int(register))] = &routine{countsValue, register}
		}
	}
	return all
}()
