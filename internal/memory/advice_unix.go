//go:build unix && !linux

package memory

import "golang.org/x/sys/unix"

func populate([]byte) {}

func evict(pages []byte) { _ = unix.Madvise(pages, unix.MADV_DONTNEED) } // it is only advice
