package unpack

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"

	"linkonce/internal/testutil"
)

// tarOf takes entries as "name", for an image, "name -> target" and "name => hard link's target".
func tarOf(t testing.TB, entries ...string) []byte {
	var data bytes.Buffer
	archive := tar.NewWriter(&data)
	for _, entry := range entries {
		header, contents := &tar.Header{Name: entry, Size: int64(len(image))}, image
		for arrow, kind := range map[string]byte{" -> ": tar.TypeSymlink, " => ": tar.TypeLink} {
			if name, target, isLink := strings.Cut(entry, arrow); isLink {
				header, contents = &tar.Header{Name: name, Linkname: target, Typeflag: kind}, ""
			}
		}
		testutil.Scratch{TB: t}.Must(archive.WriteHeader(header))
		_, _ = archive.Write([]byte(contents))
	}
	testutil.Scratch{TB: t}.Must(archive.Close())
	return data.Bytes()
}

func gzipped(data []byte) []byte {
	var out bytes.Buffer
	to := gzip.NewWriter(&out)
	_, _ = to.Write(data)
	_ = to.Close()
	return out.Bytes()
}

func claimingTar(size int64) []byte {
	var data bytes.Buffer
	archive := tar.NewWriter(&data)
	_ = archive.WriteHeader(&tar.Header{Name: "big", Size: size})
	_, _ = archive.Write([]byte(image + strings.Repeat(".", tarBlock)))
	return data.Bytes()
}

func tarSamples(t testing.TB) map[string][]byte {
	const damaged = "a damaged or incomplete tar file: "
	plain := tarOf(t, "one")
	badChecksum := gzipped(plain)
	badChecksum[len(badChecksum)-6]++
	return map[string][]byte{
		"a|b": tarOf(t, "./a", "/b", "a"),
		"gz":  gzipped(tarOf(t, "gz")),
		"zst": zstd.EncodeTo(nil, tarOf(t, "zst")),
		"hard|lib|usr/lib/x|usr/lib/y": tarOf(t, "lib -> /usr/lib", "lib/x", "usr/lib/y -> ../../../../lib/x",
			"hard => lib/x"),
		"kept":                          tarOf(t, "kept", "out -> /etc/passwd", "loop -> loop", "hard => ../a.zip"),
		"up|x":                          tarOf(t, "up -> ../..", "up/x"),
		"d|e":                           tarOf(t, "e", "d/deep/l -> /e", "d -> /"),
		"x: its path leads out":         tarOf(t, "../x"),
		damaged + "unexpected EOF":      plain[:2*tarBlock],
		damaged + "gzip: invalid check": badChecksum,
		"it unpacks to 300 MB":          claimingTar(300 << 20),
		"it unpacks to more than 16 GB": claimingTar(1 << 40),
	}
}

func TestWhatIsUnpackedOfATarFile(t *testing.T) {
	for want, data := range tarSamples(t) {
		got := strings.Join(unpack(t, data), "|")
		if !strings.HasPrefix(got, want) || strings.Count(got, "|") != strings.Count(want, "|") {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func FuzzAddTar(f *testing.F) {
	for _, data := range tarSamples(f) {
		f.Add(data)
	}
	f.Add(append([]byte("!<arch>\ndebian-binary"+strings.Repeat(" ", 35)+
		"0         `\ndata.tar"+strings.Repeat(" ", 40)+
		"2048      `\n"), tarOf(f, "app")...))
	f.Fuzz(func(t *testing.T, data []byte) { unpack(t, data) })
}
