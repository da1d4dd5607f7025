package safefile

import "golang.org/x/sys/unix"

// Without this flag, the kernel may kill a process that reads a page whose code signature is no longer valid.
const mapFlags = unix.MAP_RESILIENT_CODESIGN
