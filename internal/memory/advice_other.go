//go:build !unix

package memory

func populate([]byte) {}

func evict([]byte) {}
