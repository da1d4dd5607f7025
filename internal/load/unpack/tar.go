package unpack

import (
	"archive/tar"
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"strings"

	"linkonce/internal/load/filekind"
)

const tarBlock = 512

var errTarDirectory = fmt.Errorf("the tar file has more than %d entries, or %d MB of their names",
	maxEntries, maxDirectory>>20)

// extraction is the state of unpacking one tar file, which can only be read from start to end.
type extraction struct {
	*Folder
	*unpacked
	root   *os.Root
	links  links
	faults []Fault

	entries, names int
	passed         uint64 // the bytes of all entries, wanted or not
}

func (f *Folder) addTar(made *unpacked, compressed io.Reader) (folder string, faults []Fault, err error) {
	stream, err := decompressed(compressed)
	if err != nil {
		return "", nil, damagedTar(err)
	}
	defer func() { _ = stream.Close() }()
	if folder, err = f.newFolder(made); err != nil {
		return "", nil, err
	}
	root, err := os.OpenRoot(folder)
	if err != nil {
		return "", nil, err
	}
	defer func() { _ = root.Close() }()
	x := &extraction{Folder: f, unpacked: made, root: root, links: links{}}
	if err := x.readAll(&counter{Reader: stream}); err != nil {
		return "", nil, err
	}
	x.links.make(root)
	for i := range x.faults {
		x.faults[i].Path = filepath.Join(folder, x.faults[i].Path)
	}
	return folder, x.faults, nil
}

func damagedTar(err error) error { return fmt.Errorf("a damaged or incomplete tar file: %w", err) }

type counter struct {
	io.Reader
	count int64
}

func (c *counter) Read(to []byte) (int, error) {
	n, err := c.Reader.Read(to)
	c.count += int64(n)
	return n, err
}

func (x *extraction) readAll(stream *counter) error {
	archive := tar.NewReader(stream)
	contents := bufio.NewReader(archive)
	for x.Pool.Context.Err() == nil {
		end := stream.count
		header, err := archive.Next()
		switch {
		case errors.Is(err, io.EOF) && stream.count-end < tarBlock: // the reader takes any end for the proper one
			return damagedTar(io.ErrUnexpectedEOF)
		case errors.Is(err, io.EOF):
			const padding = 1 << 20 // after which comes the checksum of a compressed stream
			if _, err := io.CopyN(io.Discard, stream, padding); err != nil && !errors.Is(err, io.EOF) {
				return damagedTar(err)
			}
			return nil
		case err != nil && !errors.Is(err, tar.ErrInsecurePath):
			return damagedTar(err)
		}
		if err := x.count(header, stream.count-end); err != nil {
			return err
		}
		contents.Reset(archive)
		if err := x.add(header, contents); err != nil {
			return err
		}
		if _, err := io.Copy(io.Discard, contents); err != nil {
			return damagedTar(err)
		}
	}
	return x.Pool.Context.Err()
}

// count holds an entry against the limits, before it is read. headers is the bytes that led up to it.
func (x *extraction) count(header *tar.Header, headers int64) error {
	x.entries++
	x.names += len(header.Name) + len(header.Linkname)
	x.passed += uint64(headers) + min(uint64(max(header.Size, 0)), maxTotal+1)
	switch {
	case x.entries > maxEntries || x.names > maxDirectory:
		return errTarDirectory
	case x.passed > maxTotal:
		return fmt.Errorf("it unpacks to more than %d GB", maxTotal>>30)
	}
	return nil
}

// add unpacks an entry if it is of use. As with tar itself, a later entry replaces an earlier one of its name.
func (x *extraction) add(header *tar.Header, contents *bufio.Reader) error {
	written := path.Clean(strings.TrimLeft(header.Name, "/"))
	name := path.Join(x.links.resolve(path.Dir(written)), path.Base(written))
	var err error
	switch head, _ := contents.Peek(headSize); {
	case header.Typeflag == tar.TypeDir:
	case !filepath.IsLocal(written):
		if isWanted(written, head) {
			name, err = path.Base(written), errors.New("its path leads out of the tar file")
		}
	case header.Typeflag == tar.TypeSymlink:
		x.links[name] = header.Linkname
	case header.Typeflag == tar.TypeLink:
		delete(x.links, name)
		if to := x.links.resolve(header.Linkname); isFile(x.root, to) && x.root.MkdirAll(path.Dir(name), 0o700) == nil {
			_ = x.root.Link(to, name)
		}
	case !header.FileInfo().Mode().IsRegular() || !isWanted(name, head):
	case bytes.HasPrefix(head, []byte("!<thin>")):
		err = errors.New("a thin archive, whose members are not in the tar file")
	default:
		if err := x.reserve(x.unpacked, uint64(header.Size)); err != nil {
			return err
		}
		delete(x.links, name)
		_ = x.root.Remove(name)
		err = writeFile(x.root, name, contents)
	}
	if err != nil {
		x.faults = append(x.faults, Fault{name, filekind.Cause(err)})
	}
	return nil
}

func isFile(root *os.Root, name string) bool {
	info, err := root.Lstat(name)
	return err == nil && info.Mode().IsRegular()
}
