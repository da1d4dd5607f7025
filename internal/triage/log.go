package triage

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// The limits hold for a log, or for all the logs of a folder together.
const (
	mostBytes     = 128 << 20
	mostLines     = 4_000_000
	mostLineBytes = 16 << 20
	mostMatches   = 300_000 // frames and other signs of a crash, whose patterns are slow
)

var errTooLarge = fmt.Errorf("a crash log may have at most %d MB, %d lines and %d MB in a line: "+
	"give only the part with the crash", mostBytes>>20, mostLines, mostLineBytes>>20)

var errTooManyFrames = fmt.Errorf("a crash log may have at most %d frames and messages of crashes: "+
	"give only the part with the crash", mostMatches)

// Log is the crashes in one file, or in the reports of a folder.
type Log struct {
	Name     string
	Crashes  []*Crash // each distinct one, in order
	Problems []string // what could not be read

	seen                  map[string]*Crash
	classes               *Crash
	dropped               int
	bytes, lines, matches int // read so far
}

// Read finds the crashes in a log. It is an error if there is none.
func Read(name string, from io.Reader) (*Log, error) {
	log := &Log{Name: name, seen: map[string]*Crash{}}
	if err := log.read(name, from); err != nil {
		return nil, err
	}
	return log.finish()
}

// Open is Read for a file, or for the .crash and .ips files of a folder such as an .xccrashpoint.
func Open(path string) (*Log, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	files := []string{path}
	if info.IsDir() {
		if files, err = reportsIn(path); err != nil {
			return nil, err
		}
	}
	log := &Log{Name: path, seen: map[string]*Crash{}}
	for _, file := range files {
		err := log.open(file)
		if errors.Is(err, errTooLarge) || errors.Is(err, errTooManyFrames) {
			return nil, err
		} else if err != nil {
			log.Problems = append(log.Problems, err.Error())
		}
	}
	return log.finish()
}

func reportsIn(folder string) (files []string, err error) {
	err = filepath.WalkDir(folder+string(filepath.Separator), func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() || !slices.Contains([]string{".crash", ".ips"}, filepath.Ext(path)) {
			return err
		}
		// Xcode keeps a report that it has given names beside the original.
		_, noTwin := os.Stat(filepath.Join(filepath.Dir(path), "LocallySymbolicated", entry.Name()))
		if noTwin != nil && !strings.HasPrefix(entry.Name(), "._") { // a zip from a Mac has these beside each file
			files = append(files, path)
		}
		return nil
	})
	if err == nil && len(files) == 0 {
		err = fmt.Errorf("%s: the folder has no .crash or .ips file: name the log first and the build after it", folder)
	}
	return files, err
}

func (l *Log) open(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	return l.read(path, file)
}

func (l *Log) read(name string, from io.Reader) error {
	lines, err := l.cleanLines(from)
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	r := &reader{log: l, name: name, lines: lines, hasJSON: slices.ContainsFunc(lines, mayHoldIPS)}
	for ; r.at < len(r.lines); r.at++ {
		if !r.readIPS() {
			r.readLine(r.lines[r.at])
		}
		if l.matches > mostMatches {
			return fmt.Errorf("%s: %w", name, errTooManyFrames)
		}
	}
	r.finish()
	return nil
}

// Colour codes also come with their escape character lost or spelled out, from a log that went through a browser.
var escapes = lazy(`\x1b[\]_][^\x07\x1b\n]*(?:\x07|\x1b\\)|(?:\x1b|\^\[|␛)\[[0-9;?]*[A-Za-z]|\x{FFFD}?\[[0-9;]+m`)

// A debugger that reads its commands from a pipe leaves its prompt before each answer.
var spacing = strings.NewReplacer("\u00a0", " ", "(gdb) ", "", "(lldb) ", "")

func (l *Log) cleanLines(from io.Reader) (lines []string, err error) {
	text := bufio.NewReader(transform.NewReader(from, unicode.BOMOverride(unicode.UTF8.NewDecoder())))
	// A program holds the runtime's messages too, and is easily named first by mistake.
	if start, _ := text.Peek(16); bytes.IndexByte(start, 0) >= 0 {
		return nil, errors.New("not a text log: name the log first and the binary after it, " +
			"unpack an archive, or save the log as UTF-8")
	}
	scanner := bufio.NewScanner(fullReads{text})
	scanner.Buffer(nil, mostLineBytes)
	scanner.Split(scanLines)
	for scanner.Scan() {
		line := scanner.Text()
		l.bytes += len(line) + 1
		if l.lines++; l.lines > mostLines || l.bytes > mostBytes {
			return nil, errTooLarge
		}
		if containsAny(line, "\u00a0", "db) ") {
			line = spacing.Replace(line)
		}
		if containsAny(line, "\x1b", "^[", "␛", "[0m", "[39m") {
			line = escapes().ReplaceAllString(line, "")
		}
		lines = append(lines, strings.TrimRight(line, " \t"))
	}
	if errors.Is(scanner.Err(), bufio.ErrTooLong) {
		return nil, errTooLarge
	}
	return lines, scanner.Err()
}

// fullReads keeps a scanner from searching a long line again for each small piece of it.
type fullReads struct{ io.Reader }

func (f fullReads) Read(buffer []byte) (int, error) {
	n, err := io.ReadFull(f.Reader, buffer)
	if errors.Is(err, io.ErrUnexpectedEOF) {
		err = io.EOF
	}
	return n, err
}

// scanLines is bufio.ScanLines, but a carriage return alone ends a line too.
func scanLines(data []byte, atEOF bool) (int, []byte, error) {
	if end := bytes.IndexAny(data, "\r\n"); end >= 0 && end+1 < len(data) && data[end] == '\r' && data[end+1] != '\n' {
		return end + 1, data[:end], nil
	}
	return bufio.ScanLines(data, atEOF)
}

func (l *Log) add(crash *Crash) {
	key := crash.identity()
	switch earlier := l.seen[key]; {
	case earlier != nil:
		earlier.Repeats++
	case len(l.Crashes) < mostCrashes:
		l.seen[key] = crash
		l.Crashes = append(l.Crashes, crash)
	default:
		l.dropped++
	}
}

func (l *Log) finish() (*Log, error) {
	if l.dropEchoes(); len(l.Crashes) == 0 && l.classes != nil {
		l.Crashes = []*Crash{l.classes}
	}
	switch {
	case l.dropped > 0:
		l.Problems = append(l.Problems,
			fmt.Sprintf("%s: %d more crashes after the first %d were left out", l.Name, l.dropped, mostCrashes))
	case len(l.Crashes) > 0:
	case len(l.Problems) > 0:
		return nil, errors.New(l.Problems[0])
	default:
		return nil, fmt.Errorf("%s: no crash found: want a crash report, a crash service's stack, a Swift backtrace, "+
			"lldb or gdb output, or a log that holds one", l.Name)
	}
	return l, nil
}

// dropEchoes removes what a shell or CI system says, perhaps much later, of a crash that the log shows in full.
func (l *Log) dropEchoes() {
	bare := func(c *Crash) bool { return !c.reported && c.Message == "" && len(c.Frames) == 0 }
	shown := map[string]bool{}
	for _, crash := range l.Crashes {
		shown[crash.Signal] = shown[crash.Signal] || !bare(crash)
	}
	l.Crashes = slices.DeleteFunc(l.Crashes, func(c *Crash) bool { return bare(c) && (shown[c.Signal] || shown[""]) })
}
