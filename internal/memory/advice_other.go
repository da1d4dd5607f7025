//go:build !unix

package memory

import "io"

func populate([]byte) {}

func evict([]byte) {}

// Spill is not possible here.
func Spill(io.Reader) *Spilled { return nil }
