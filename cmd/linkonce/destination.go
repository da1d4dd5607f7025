package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"linkonce/internal/load/buildtree"
	"linkonce/internal/load/filekind"
	"linkonce/internal/load/linklist"
	"linkonce/internal/safefile"
)

// destination is a place that a report goes to.
type destination struct {
	flag, path, format string
	appends            bool
}

func (d destination) isStdout() bool {
	return slices.Contains([]string{"-", "/dev/stdout", "/dev/fd/1", "/proc/self/fd/1"}, d.path)
}

// isStream reports whether it is a pipe, a device or a descriptor, which is written to and never replaced.
func (d destination) isStream() bool {
	info, err := os.Stat(d.path)
	hasPrefix := func(prefix string) bool { return strings.HasPrefix(d.path, prefix) }
	return d.isStdout() || err == nil && !info.Mode().IsRegular() ||
		slices.ContainsFunc([]string{"/dev/std", "/dev/fd/", "/proc/self/fd/"}, hasPrefix)
}

// destinations lists where the flags send reports. Streams come last, since a closed pipe ends the process.
func destinations(c *cli.Context) []destination {
	var files, streams []destination
	for _, d := range []destination{
		{flag: "sarif", format: "sarif"},
		{flag: "summary", format: "markdown", appends: true},
		{flag: "output", format: c.String("format")},
	} {
		if d.path = c.String(d.flag); d.path == "" && d.flag == "output" {
			d.path = "-"
		}
		switch {
		case d.path == "":
		case d.isStream():
			streams = append(streams, d)
		default:
			files = append(files, d)
		}
	}
	return append(files, streams...)
}

// checkDestinations refuses any that would cost the user a file: an input, another report, or a binary.
func checkDestinations(all []destination, inputs []string) error {
	for i, d := range all {
		same := func(path string) bool {
			return filepath.Clean(path) == filepath.Clean(d.path) || !d.isStream() && safefile.Same(path, d.path)
		}
		if at := slices.IndexFunc(all[i+1:], func(other destination) bool { return same(other.path) }); at >= 0 {
			return fmt.Errorf("--%s names the place where --%s goes; use --format %s for that report alone",
				d.flag, all[i+1+at].flag, d.format)
		}
		switch {
		case d.isStream():
		case holdsBinary(d.path): // as in "--sarif App Main.o", where the file's name was forgotten
			return errors.New(d.path + " is a binary file, and will not be replaced by a report")
		case filekind.IsRegular(d.path) && (buildtree.IsRecord(d.path) || linklist.IsInputName(d.path)):
			return fmt.Errorf("--%s %s would replace an input of the build", d.flag, d.path)
		case slices.ContainsFunc(inputs, same):
			return fmt.Errorf("--%s %s would replace an input; to refresh a baseline, use --update-baseline",
				d.flag, d.path)
		}
	}
	return nil
}

func holdsBinary(path string) bool {
	opened, err := os.Open(path)
	if err != nil {
		return false // there is nothing to lose, and writing reports a path that cannot be written
	}
	defer func() { _ = opened.Close() }()
	start, _ := io.ReadAll(io.LimitReader(opened, 512))
	// Every object, archive and image has two zero bytes in a row this early. Text has none, even in UTF-16.
	return bytes.Contains(start, []byte{0, 0})
}

func (d destination) write(app *cli.App, data []byte) (err error) {
	switch {
	case d.isStdout():
		_, err = app.Writer.Write(data)
	case d.path == "/dev/stderr":
		_, err = app.ErrWriter.Write(data)
	case d.appends || d.isStream():
		err = safefile.Append(d.path, data)
	default:
		err = safefile.Replace(d.path, data)
	}
	return err
}
