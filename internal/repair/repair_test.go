package repair

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/blacktop/go-macho/pkg/codesign"

	"linkonce/internal/run"
	"linkonce/internal/swift/frame"
	"linkonce/internal/testutil"
)

const (
	sleepMac   = "sleep-swift6.0-arm64-macos"
	sleepLinux = "sleep-swift6.0-x86_64-linux"
)

// mend repairs into "mended". An argument that starts with @ is a list of objects.
func mend(t *testing.T, args string) (*Result, error) {
	options := run.Options{SourceRoot: "."}
	for _, arg := range strings.Fields(args) {
		if list, ok := strings.CutPrefix(arg, "@"); ok {
			options.ObjectLists = append(options.ObjectLists, list)
		} else {
			options.Paths = append(options.Paths, arg)
		}
	}
	return Binary(t.Context(), options, "mended")
}

func signatureOf(t *testing.T, data []byte) []byte {
	file, err := parse("file", data)
	if err != nil {
		t.Fatal(err)
	}
	if format, ok := file.Details.(signed); ok {
		blob, _ := format.Signature()
		return blob
	}
	return nil
}

// checkSignature has another reader find the hashes.
func checkSignature(t *testing.T, data []byte) {
	t.Helper()
	signature, err := codesign.ParseCodeSignature(signatureOf(t, data))
	if err != nil || len(signature.CodeDirectories) == 0 {
		t.Fatal(err)
	}
	for _, directory := range signature.CodeDirectories {
		pages := slices.Collect(slices.Chunk(data[:directory.CodeLimit], 1<<directory.Header.PageSize))
		for i, slot := range directory.CodeSlots {
			if sum := sha256.Sum256(pages[i]); !bytes.Equal(sum[:], slot.Hash) {
				t.Errorf("page %d has the wrong hash", i)
			}
		}
	}
}

func TestOnlyTheSizeAndItsHashChange(t *testing.T) {
	for _, c := range []struct {
		folder, args     string
		old, size        uint32
		measured, signed bool
	}{
		{sleepMac, "split", 112, 128, false, true},
		{sleepMac, "split-stripped", 112, 256, true, true},
		{sleepMac, "split-stripped @split.objects", 112, 128, false, true},
		{sleepMac, "split-prelinked", 112, 128, false, true},
		{"sleep-swift6.0-x86_64-macos", "split", 112, 128, false, false},
		{"sleep-swift6.3-arm64e-macos", "split-stripped", 112, 256, true, true}, // used through a signed pointer
		{sleepLinux, "split @split.objects", 112, 128, false, false},
		{sleepLinux, "split", 112, 256, true, false},
		{"hazard-x86_64-linux", "coroutine-split @coroutine-split.objects", 48, 64, false, false},
	} {
		t.Run(c.folder+"/"+c.args, func(t *testing.T) {
			s := testutil.Enter(t, c.folder)
			path := strings.Fields(c.args)[0]
			s.Must(os.Chmod(path, 0o775))
			result, err := mend(t, c.args)
			if err != nil || len(result.Changes) != 1 || len(result.Remaining) > 0 || result.Resigned != c.signed {
				t.Fatalf("%+v, %v", result, err)
			}
			change := result.Changes[0]
			if change.OldSize != c.old || change.NewSize != c.size || change.Measured != c.measured {
				t.Errorf("got %+v", change)
			}
			want, got := []byte(s.Read(path)), []byte(s.Read("mended"))
			binary.LittleEndian.PutUint32(want[change.Offset:], c.size)
			if c.signed {
				checkSignature(t, got)
				copy(signatureOf(t, want), signatureOf(t, got))
			}
			if info, _ := os.Stat("mended"); !bytes.Equal(want, got) || info.Mode() != 0o775 {
				t.Errorf("other bytes changed, or the mode, which is %v", info.Mode())
			}
			before, _ := os.Stat("mended")
			again, err := mend(t, "mended"+strings.TrimPrefix(c.args, path))
			if after, _ := os.Stat("mended"); err != nil || len(again.Changes) > 0 || !os.SameFile(before, after) {
				t.Errorf("a second repair: %+v, %v", again, err)
			}
		})
	}
}

func TestEverySliceIsRepaired(t *testing.T) {
	s := testutil.Enter(t)
	old := make([]byte, 64) // the start of a 32-bit ARM file
	binary.LittleEndian.PutUint64(old, 12<<32|0xfeedface)
	parts := [][]byte{
		testutil.Bytes(t, "sleep-swift6.0-x86_64-macos", "split"), old, testutil.Bytes(t, sleepMac, "split-stripped"),
	}
	const room = 1 << 18
	universal := make([]byte, room*(len(parts)+1))
	be.PutUint64(universal, 0xcafebabe<<32|uint64(len(parts)))
	for i, part := range parts {
		entry := universal[8+20*i:]
		be.PutUint32(entry, binary.LittleEndian.Uint32(part[4:]))
		be.PutUint64(entry[8:], uint64(room*(i+1))<<32|uint64(len(part)))
		copy(universal[room*(i+1):], part)
	}
	s.Write("universal", string(universal))
	result, err := mend(t, "universal")
	if err != nil || len(result.Changes) != 2 || !slices.Equal(result.Unchecked, []string{"arm"}) {
		t.Fatalf("%+v, %v", result, err)
	}
	mended := []byte(s.Read("mended"))
	for _, change := range result.Changes {
		if got := binary.LittleEndian.Uint32(mended[change.Offset:]); got != change.NewSize || got <= change.OldSize {
			t.Errorf("%+v: the file has %d", change, got)
		}
	}
	checkSignature(t, mended[3*room:][:len(parts[2])])
}

func TestWhatIsNotProvenIsNotWritten(t *testing.T) {
	s := testutil.Enter(t)
	shrunk := func(folder, name, prefix string) []byte {
		file := testutil.File(t, folder, name)
		for _, symbol := range file.Symbols {
			if frame.IsRecord(symbol.Name) && strings.HasPrefix(symbol.Name, prefix) {
				record, _ := frame.ReadRecord(file, symbol.Addr)
				frame.Declare(file, symbol.Addr, record.ContextSize-8)
			}
		}
		return file.Data
	}
	// Nothing refers to this record, so without its name it is only a shape.
	unused := shrunk("hazard-arm64-macos", "constant-whole", "$s4Kiln4fire")
	for reason, data := range map[string][]byte{
		"partly analysed":   shrunk("traps", "arm64", "$spartial"),
		"may be other data": bytes.ReplaceAll(unused, []byte("YaFTu"), []byte("YaFTx")),
	} {
		s.Write("binary", string(data))
		result, err := mend(t, "binary")
		if err != nil || len(result.Remaining) == 0 || s.Read("mended") != string(data) {
			t.Fatalf("%s: %+v, %v", reason, result, err)
		}
		if text := string(Text(result)); !strings.Contains(text, reason) || !strings.Contains(text, "Mended 0 of") {
			t.Errorf("got %s", text)
		}
	}
}

func TestRefusalsWriteNothing(t *testing.T) {
	s := testutil.Enter(t, sleepMac)
	withSignature := func(name, from string, change func(directory []byte)) {
		data := []byte(s.Read(from))
		directories, _ := readSignature(signatureOf(t, data))
		change(directories[0])
		s.Write(name, string(data))
	}
	byDeveloper := func(directory []byte) { clear(directory[flagsField:][:4]) }
	withSignature("signed", "split", byDeveloper)
	withSignature("odd", "split", func(directory []byte) { directory[hashKindField] = 9 })
	s.Write("encrypted", string(testutil.WithLoadCommand([]byte(s.Read("split")), "", 0x2c, 4096, 4096, 1)))
	s.Write("empty", "")
	s.Write("notes", "text")
	s.Write("cut", s.Read("split")[:5000])
	for args, want := range map[string]string{
		"signed": "before signing", "odd": "unknown kind", "Pacer.o": "final link", "libSecond.a": "final link",
		"notes": "notes", "cut": "cut", "gone": "gone: no such file", ".": "is not a file", "split gone.o": "gone.o",
		"encrypted": "is encrypted", "empty": "is empty",
	} {
		if _, err := mend(t, args); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", args, err, want)
		}
		if _, err := os.Stat("mended"); err == nil {
			t.Fatalf("%s: something was written", args)
		}
	}
	object := s.Read("Pacer.o")
	for _, output := range []string{"Pacer.o", "no/folder", "."} {
		if _, err := Binary(t.Context(), run.Options{Paths: []string{"split"}}, output); err == nil {
			t.Errorf("%s was accepted as the output", output)
		}
	}
	withSignature("correct", "reversed", byDeveloper)
	if _, err := mend(t, "correct"); err != nil || s.Read("mended") != s.Read("correct") ||
		s.Read("Pacer.o") != object {
		t.Errorf("a correct binary is to be copied whoever signed it, and the objects left alone: %v", err)
	}
}

func FuzzSignature(f *testing.F) {
	data := testutil.Bytes(f, sleepMac, "split")
	file, _ := parse("split", data)
	blob, _ := file.Details.(signed).Signature()
	f.Add(blob, uint64(0x8174))
	f.Fuzz(func(t *testing.T, list []byte, offset uint64) {
		directories, _ := readSignature(list)
		for _, directory := range directories {
			if rehash(directory, data, []uint64{offset}) && offset >= uint64(len(data)) {
				t.Errorf("offset %d is beyond the file, and was hashed", offset)
			}
		}
	})
}
