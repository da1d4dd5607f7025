package testutil

import (
	"encoding/binary"
	"slices"
)

// WithLoadCommand returns a copy of a 64-bit Mach-O image with one more load command, made of words and then a name.
// The command's size goes in after its first word. It takes the room that linkers leave after the commands.
func WithLoadCommand(image []byte, name string, words ...uint32) []byte {
	const countField, sizeField, headerSize = 16, 20, 32
	le := binary.LittleEndian
	size := (4*len(words) + 4 + len(name) + 8) &^ 7
	command, _ := binary.Append(nil, le, slices.Insert(slices.Clone(words), 1, uint32(size)))
	command = append(command, name...)
	command = append(command, make([]byte, size-len(command))...)
	used := le.Uint32(image[sizeField:])
	image = Overlaid(image, uint64(headerSize+used), command)
	le.PutUint32(image[countField:], le.Uint32(image[countField:])+1)
	le.PutUint32(image[sizeField:], used+uint32(size))
	return image
}
