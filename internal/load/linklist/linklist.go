// Package linklist reads what a linker was told to load: file lists, response files, whole link commands, linker
// scripts, and the records that Apple's linkers write.
package linklist

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"linkonce/internal/load/filekind"
)

// The limits hold for one list together with all that it includes.
const (
	maxDepth = 32
	maxFiles = 10_000
	maxBytes = 64 << 20
	maxWord  = 32 << 10 // bytes, well above the longest path
	maxWords = 500_000  // and places in which libraries are looked for
)

// Input is a file that a link may load.
type Input struct {
	Name     string // as written
	Path     string // where it is, or where it was first looked for
	Found    bool   // there is a file at Path
	Whole    bool   // all members of the archive are loaded
	Lazy     bool   // the object is loaded only if needed, like a member
	Searched bool   // a guess from -l or -framework

	Members []string // of the archive, which are known to be loaded
}

// List is what a list or command says.
type List struct {
	Inputs   []Input  // in link order, without dynamic libraries
	Sources  []string // files that the command compiles itself
	Unfound  []string // the files that a search of the command's own folders would have given, without extensions
	Output   string   // the path after -o, if any
	Move     Move     // of the place that it was read with
	Included []string // the paths of the response files and linker scripts that were read for it
	Faults   []Fault  // of further lists that belong with it, and could not be read
}

// Fault says why a list could not be read.
type Fault struct {
	Path string
	Err  error
}

// Names returns the inputs as written.
func (l *List) Names() []string {
	names := make([]string, len(l.Inputs))
	for i, input := range l.Inputs {
		names[i] = input.Name
	}
	return names
}

// Place says where a list's entries are.
type Place struct {
	Folders []string // what relative entries resolve against, in order; "" is the working folder
	Move    Move
}

// Find returns the path of an entry and whether something is there.
func (p Place) Find(entry string) (string, bool) { return p.find(entry, exists) }

func (p Place) find(entry string, exists func(string) bool) (string, bool) {
	if moved, ok := p.Move.apply(entry); ok && exists(moved) {
		return moved, true
	}
	if filepath.IsAbs(entry) || len(p.Folders) == 0 {
		return entry, exists(entry)
	}
	for _, folder := range p.Folders {
		if path := join(folder, entry); exists(path) {
			return path, true
		}
	}
	return join(p.Folders[0], entry), false
}

// join leaves ".." to the file system, since the folder may be a symbolic link.
func join(folder, entry string) string {
	switch {
	case folder == "" || filepath.IsAbs(entry):
		return entry
	case strings.Contains(entry, ".."):
		return folder + string(filepath.Separator) + entry
	}
	return filepath.Join(folder, entry)
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// ReadFile reads the list at a path, which may be a pipe.
func ReadFile(path string, place Place) (*List, error) {
	file, err := filekind.Open(path)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, filekind.Cause(err))
	}
	defer func() { _ = file.Close() }()
	if info, err := file.Stat(); err == nil && info.Mode()&os.ModeDevice != 0 {
		return nil, fmt.Errorf("%s: not a list of link inputs: it is a device", path)
	}
	return Read(path, file, place)
}

// Read reads a list. name appears in errors.
func Read(name string, from io.Reader, place Place) (*List, error) {
	e := newExpander()
	list, err := e.read(from, place)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	list.Move, list.Included = place.Move, e.included
	return list, nil
}

// expander counts what one list has read, against the limits.
type expander struct {
	files, spent int
	bytes        int64
	folders      listings
	included     []string
}

func newExpander() *expander { return &expander{folders: listings{}} }

func (e *expander) spend(words int) error {
	if e.spent += words; e.spent > maxWords {
		return fmt.Errorf("the list has more than %d entries, arguments and places to search", maxWords)
	}
	return nil
}

// enter counts a file that another includes.
func (e *expander) enter(name string, depth int) error {
	if e.files++; e.files > maxFiles {
		return fmt.Errorf("more than %d lists are included", maxFiles)
	}
	if depth >= maxDepth {
		return fmt.Errorf("%s: lists are nested more than %d deep; does one include itself?", name, maxDepth)
	}
	return nil
}

// read tells the kinds of list apart by how they start.
func (e *expander) read(from io.Reader, place Place) (*List, error) {
	raw := bufio.NewReader(from)
	if head, _ := raw.Peek(3); isDependencyInfo(head) {
		return e.dependencyInfo(raw, place)
	}
	text := bufio.NewReader(decoded(raw))
	if head, _ := text.Peek(text.Size()); isLinkMap(head) {
		return e.linkMap(text, place)
	}
	return e.arguments(text, place)
}

func decoded(from io.Reader) io.Reader {
	return transform.NewReader(from, unicode.BOMOverride(transform.Nop))
}

// arguments reads a list of files, or a command.
func (e *expander) arguments(from io.Reader, place Place) (*List, error) {
	text, err := e.text(from)
	if err != nil {
		return nil, err
	}
	words, err := e.words(text, &place, 0)
	if err != nil {
		return nil, err
	}
	return e.interpret(words)
}

func (e *expander) text(from io.Reader) (string, error) {
	return e.readAll(transform.NewReader(from, textOnly{}))
}

func (e *expander) readAll(from io.Reader) (string, error) {
	var text strings.Builder
	length, err := io.Copy(&text, io.LimitReader(from, maxBytes-e.bytes+1))
	if e.bytes += length; e.bytes > maxBytes {
		err = fmt.Errorf("lists are larger than %d MB", maxBytes>>20)
	}
	return text.String(), filekind.Cause(err)
}

// textOnly stops at the first NUL, so that a binary given as a list is refused at once.
type textOnly struct{ transform.NopResetter }

func (textOnly) Transform(to, from []byte, atEOF bool) (int, int, error) {
	if bytes.IndexByte(from, 0) >= 0 {
		return 0, 0, errors.New("not a list of link inputs: it holds binary data")
	}
	return transform.Nop.Transform(to, from, atEOF)
}

// include returns the words of a list that another names. Its own folder is tried last for its entries.
func (e *expander) include(name word) ([]word, error) {
	if err := e.enter(name.text, name.depth); err != nil {
		return nil, err
	}
	file, _, err := filekind.OpenRegular(name.path())
	var text string
	if err == nil {
		text, err = e.text(decoded(file))
		_ = file.Close()
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name.text, filekind.Cause(err))
	}
	e.included = append(e.included, file.Name())
	folders := append(slices.Clip(name.place.Folders), filepath.Dir(file.Name()))
	return e.words(text, &Place{folders, name.place.Move}, name.depth+1)
}
