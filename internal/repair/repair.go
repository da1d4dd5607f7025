// Package repair raises the sizes in a binary's async records to what their functions need.
package repair

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"sync"

	"linkonce/elf"
	"linkonce/internal/finding"
	"linkonce/internal/object"
	"linkonce/internal/rules"
	"linkonce/internal/run"
	"linkonce/internal/safefile"
	"linkonce/internal/swift/asynclink"
	"linkonce/internal/swift/frame"
	"linkonce/internal/symname"
	"linkonce/macho"
)

// Result says what a repair did. Encoded as JSON, it is the command's JSON output.
type Result struct {
	Schema  int      `json:"schema"`
	Binary  string   `json:"binary"`
	Output  string   `json:"output"`
	Changes []Change `json:"changes"`
	// Remaining are the overruns that could not be mended, each with its Reason.
	Remaining []Change `json:"remaining"`
	// Resigned says that the hashes of an ad-hoc signature were renewed.
	Resigned bool `json:"resigned,omitempty"`
	// Unchecked names the slices that were copied without a look.
	Unchecked []string `json:"unchecked,omitempty"`
}

// Change is a record that was too small. Sizes are in bytes.
type Change struct {
	Symbol   string `json:"symbol,omitempty"`
	Name     string `json:"name"`
	Arch     string `json:"arch"`
	Entry    string `json:"entry"`            // the function's address, in hex
	Offset   uint64 `json:"offset,omitempty"` // of the four bytes, in the file
	OldSize  uint32 `json:"old_size"`
	NewSize  uint32 `json:"new_size,omitempty"`
	Measured bool   `json:"measured,omitempty"`  // NewSize is the measured need with a margin
	SizeFrom string `json:"size_from,omitempty"` // or else the object that declares it
	Reason   string `json:"reason,omitempty"`
}

// mender works on a private mapping of the binary, so that only the pages that it changes take memory.
type mender struct {
	path, output string
	file         *os.File
	info         fs.FileInfo
	data         []byte
	slices       []*slice
	mutex        sync.Mutex // links can be checked in parallel
	edited       [][]byte   // the parts of data that may have changed
	err          error
}

// slice is one architecture's part of the binary, or all of it.
type slice struct {
	macho.Slice
	checked, resigned  bool
	changes, remaining []Change
}

// Binary repairs the first of the paths, and puts the result at output, which may be the same file.
// With an error, nothing has been written.
func Binary(ctx context.Context, options run.Options, output string) (*Result, error) {
	if len(options.Paths) == 0 || output == "" {
		return nil, errors.New("repair needs a binary, and a place for the result")
	}
	m := &mender{path: options.Paths[0], output: output}
	defer m.close()
	if err := m.open(); err != nil {
		return nil, err
	}
	for _, input := range slices.Concat(options.Paths[1:], options.ObjectLists) {
		m.spare(input)
	}
	result, err := run.With(ctx, options, func(r *run.Run) *Result {
		for _, problem := range r.Check([]*run.Rule{{Rule: finding.Rule{ID: "repair"}, Check: m.check}}).Problems {
			m.fail(errors.New(problem))
		}
		return m.result()
	})
	if err = cmp.Or(err, m.err); err != nil {
		return nil, err
	}
	if len(result.Unchecked) == len(m.slices) {
		return nil, fmt.Errorf("%s holds no executable or library that can be checked: "+
			"repair works on the output of the final link", m.path)
	}
	if len(result.Changes) == 0 && safefile.Same(m.path, output) {
		return result, nil
	}
	if now, err := os.Stat(m.path); err != nil || !os.SameFile(now, m.info) || !now.ModTime().Equal(m.info.ModTime()) {
		return nil, fmt.Errorf("%s changed during the repair", m.path)
	}
	var patches []safefile.Patch
	for _, part := range m.edited {
		patches = append(patches, safefile.Patch{Offset: int64(safefile.Offset(m.data, part)), Data: part})
	}
	if err := safefile.Copy(output, m.file, patches); err != nil {
		return nil, err
	}
	return result, nil
}

func (m *mender) open() (err error) {
	if m.file, err = safefile.Open(m.path); err == nil {
		m.info, err = m.file.Stat()
	}
	if err != nil {
		return fmt.Errorf("%s: %w", m.path, errors.Unwrap(err))
	}
	if !m.info.Mode().IsRegular() {
		return fmt.Errorf("%s is not a file: name the executable or library itself, and then any folder", m.path)
	}
	if existing, err := os.Stat(m.output); err == nil && !existing.Mode().IsRegular() {
		return fmt.Errorf("cannot write %s: it is not a regular file", m.output)
	}
	if m.info.Size() == 0 {
		return fmt.Errorf("%s: the file is empty", m.path)
	}
	if m.data, err = safefile.Map(m.file, m.info.Size()); err != nil {
		return fmt.Errorf("%s could not be mapped: %w", m.path, err)
	}
	parts := []macho.Slice{{Size: uint64(len(m.data))}}
	if macho.IsUniversal(m.data) {
		parts, err = macho.Slices(m.path, m.data)
	}
	for _, part := range parts {
		m.slices = append(m.slices, &slice{Slice: part})
		// A copy of an encrypted slice would pass for a repaired one.
		data, _ := object.Slice(m.data, part.Offset, part.Size)
		if file, unread := macho.Parse(m.path, data); unread == nil && file.Encrypted {
			return fmt.Errorf("%s is encrypted, so its code cannot be read: repair it before it is distributed", m.path)
		}
	}
	return err
}

func (m *mender) close() {
	if m.data != nil {
		safefile.Unmap(m.data)
	}
	if m.file != nil {
		_ = m.file.Close() // it was only read
	}
}

// edit lets a part of the binary be changed, and notes it for the output.
func (m *mender) edit(part []byte) error {
	if len(part) > 0 {
		m.edited = append(m.edited, part)
	}
	return safefile.Unprotect(m.data, part)
}

// holds reports whether a slice of the file has the bytes of a binary. It keeps neither in memory.
func (m *mender) holds(s *slice, binary *object.File) bool {
	const pieceSize = 4 << 20
	if s.Size != uint64(len(binary.Data)) {
		return false
	}
	from := io.NewSectionReader(m.file, int64(s.Offset), int64(s.Size))
	buffer := make([]byte, min(pieceSize, s.Size))
	for piece := range slices.Chunk(binary.Data, pieceSize) {
		if _, err := io.ReadFull(from, buffer[:len(piece)]); err != nil || !bytes.Equal(buffer[:len(piece)], piece) {
			return false
		}
		binary.Release(piece)
	}
	return true
}

func (m *mender) fail(err error) { m.err = errors.Join(m.err, err) }

// spare refuses an output that would replace an input other than the binary.
func (m *mender) spare(input string) {
	if m.err == nil && safefile.Same(input, m.output) && !safefile.Same(input, m.path) {
		m.fail(fmt.Errorf("%s is an input, and will not be replaced by the repaired binary", m.output))
	}
}

// check mends the slice that a link made, if it made one.
func (m *mender) check(p *run.Pass) {
	binary := p.Link.Binary
	if binary == nil || !binary.Linked() || !safefile.Same(m.path, binary.Path) {
		return
	}
	broken := rules.Overruns(p.Subject)
	m.mutex.Lock()
	defer m.mutex.Unlock()
	for _, file := range p.Link.Objects {
		m.spare(file.Path)
	}
	for _, s := range m.slices {
		// By content, since two slices can go by one name, and what was analysed must be what is changed.
		if data, inside := object.Slice(m.data, s.Offset, s.Size); inside && !s.checked && m.holds(s, binary) {
			if s.checked = true; len(broken) > 0 {
				m.fail(m.mend(s, p, data, broken))
			}
		}
	}
}

// mend changes data, which is the slice's, and then scans it again.
func (m *mender) mend(s *slice, p *run.Pass, data []byte, broken []*asynclink.Traced) error {
	file, err := parse(p.Link.Binary.Name, data)
	if err != nil {
		return err
	}
	var changed []uint64
	for _, t := range broken {
		mending := t.Mending()
		if mending.Refusal != "" {
			continue
		}
		section := &file.Sections[file.SectionAt(t.Record)]
		offset := section.Offset + t.Record - section.Addr + frame.SizeField
		if err := m.edit(data[offset:][:4]); err != nil {
			return err
		}
		frame.Declare(file, t.Record, mending.Size)
		changed = append(changed, offset, offset+3)
		change := describe(t)
		change.Offset = s.Offset + offset
		change.NewSize = mending.Size
		if change.Measured = mending.Measured; !change.Measured {
			change.SizeFrom = t.Bodies.Objects(" or ")
		}
		s.changes = append(s.changes, change)
	}
	if len(changed) > 0 {
		if s.resigned, err = renewSignature(file, changed, m.edit); err != nil {
			return err
		}
	}
	inputs := *p.Link.Inputs
	if inputs.Binary, err = parse(file.Name, data); err != nil {
		return err
	}
	for _, t := range rules.OverrunsOf(p.Run, &inputs, p.Link.Prelinks) {
		left := describe(t)
		if left.Reason = t.Mending().Refusal; left.Reason == "" {
			return fmt.Errorf("%s: %s still overruns after the repair, so nothing was written", file.Name, left.Name)
		}
		s.remaining = append(s.remaining, left)
	}
	return nil
}

func parse(name string, data []byte) (*object.File, error) {
	if elf.Is(data) {
		return elf.Parse(name, data)
	}
	return macho.Parse(name, data)
}

func describe(t *asynclink.Traced) Change {
	return Change{
		Symbol: t.Name, Name: cmp.Or(symname.Readable(t.Name), t.Unnamed()), Arch: string(t.Code.File.Arch),
		Entry: fmt.Sprintf("%#x", t.Entry), OldSize: t.ContextSize,
	}
}

func (m *mender) result() *Result {
	result := &Result{Schema: finding.Schema, Binary: m.path, Output: m.output, Changes: []Change{},
		Remaining: []Change{}}
	for _, s := range m.slices {
		result.Changes = append(result.Changes, s.changes...)
		result.Remaining = append(result.Remaining, s.remaining...)
		if result.Resigned = result.Resigned || s.resigned; !s.checked {
			result.Unchecked = append(result.Unchecked, string(s.Arch))
		}
	}
	return result
}
