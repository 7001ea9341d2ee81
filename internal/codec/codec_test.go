package codec

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"mofedeb/internal/testkit/testenv"
)

func noise(size int) []byte {
	random, data := rand.New(rand.NewPCG(3, 4)), make([]byte, size)
	for i := range data {
		data[i] = byte('a' + random.IntN(20))
	}
	return data
}

func filter(t *testing.T, data []byte, program string, args ...string) []byte {
	t.Helper()
	testenv.Need(t, program)
	command := exec.Command(program, args...)
	command.Stdin = bytes.NewReader(data)
	output, err := command.Output()
	if err != nil {
		t.Fatal(program, err)
	}
	return output
}

func decompress(data []byte) ([]byte, error) {
	reader, err := NewReader(bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	defer reader.Close()
	return io.ReadAll(io.LimitReader(reader, 16<<20))
}

// The result must not depend on whether xz(1) is installed.
func TestReadsWhatRealToolsWriteAndNoticesEveryCut(t *testing.T) {
	data := noise(200_000)
	streams := map[string][]byte{
		"gzip": filter(t, data, "gzip"), "bzip2": filter(t, data, "bzip2"), "zstd": filter(t, data, "zstd"), "lzma": filter(t, data, "xz", "-Flzma"),
		"xz blocks": filter(t, data, "xz", "--block-size=100000"), "xz sizes": filter(t, data, "xz", "-T2", "--check=none"),
		"xz streams": slices.Concat(filter(t, data[:9], "xz"), make([]byte, 8), filter(t, data[9:], "xz"), make([]byte, 4)),
	}
	for _, path := range []string{"/usr/bin", ""} {
		t.Setenv("PATH", path)
		for name, stream := range streams {
			if got, err := decompress(stream); err != nil || !bytes.Equal(got, data) {
				t.Errorf("%s, PATH=%s: %d bytes, %v", name, path, len(got), err)
			}
			cuts := []int{len(stream) / 2, len(stream) - 1}
			if name == "xz blocks" {
				cuts = append(cuts, bytes.LastIndex(stream, stream[12:20])) // the second block's header
			}
			for _, cut := range cuts {
				if _, err := decompress(stream[:cut]); err == nil {
					t.Errorf("%s, PATH=%s: a cut at %d of %d went unnoticed", name, path, cut, len(stream))
				}
			}
		}
	}
}

func TestTheXZLibraryNoticesACutAtAnyByte(t *testing.T) {
	for _, check := range []string{"none", "crc32", "sha256"} {
		stream := filter(t, noise(900), "xz", "-0", "--block-size=300", "--check="+check)
		t.Run(check, func(t *testing.T) {
			t.Setenv("PATH", "")
			for cut := 6; cut <= len(stream); cut++ {
				if _, err := decompress(stream[:cut]); (err == nil) != (cut == len(stream)) {
					t.Errorf("%d of %d bytes: %v", cut, len(stream), err)
				}
			}
		})
	}
}

func TestXZFiltersAndHugeDictionaries(t *testing.T) {
	data := noise(900)
	x86 := filter(t, data, "xz", "--x86", "--lzma2")
	huge := filter(t, data, "xz", "-T1", "--block-size=300")
	last := huge[bytes.LastIndex(huge, huge[12:20]):] // the last block's header
	last[4] = 36                                      // 1 GiB
	binary.LittleEndian.PutUint32(last[8:], crc32.ChecksumIEEE(last[:8]))

	if got, err := decompress(x86); err != nil || !bytes.Equal(got, data) {
		t.Errorf("a filter, with xz(1): %v", err)
	}
	refused := func(stream []byte, want string) {
		t.Helper()
		if _, err := decompress(stream); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	refused(huge, "limit")
	t.Setenv("PATH", "")
	refused(huge, "over 128 MiB")
	refused(x86, "install xz-utils")
}

func FuzzXZLibrary(f *testing.F) {
	seed, _ := Compress(noise(100), XZ)
	f.Add(seed)
	f.Fuzz(func(t *testing.T, stream []byte) {
		t.Setenv("PATH", "")
		if _, err := decompress(stream); err == nil && Detect(stream) == XZ && !bytes.HasSuffix(bytes.TrimRight(stream, "\x00"), []byte("YZ")) {
			t.Error("a stream with no footer was accepted")
		}
	})
}

func TestASectionOfAFileIsReadAloneWhereverItLies(t *testing.T) {
	data := noise(200_000)
	stream := filter(t, data, "xz")
	name := filepath.Join(t.TempDir(), "two")
	if err := os.WriteFile(name, slices.Concat(stream, stream), 0o644); err != nil {
		t.Fatal(err)
	}
	file, err := os.Open(name)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	for _, offset := range []int{0, len(stream)} {
		reader, err := NewReader(io.NewSectionReader(file, int64(offset), int64(len(stream))))
		if err != nil {
			t.Fatal(err)
		}
		defer reader.Close()
		if got, err := io.ReadAll(reader); err != nil || !bytes.Equal(got, data) {
			t.Errorf("at %d: %d bytes, %v", offset, len(got), err)
		}
	}
}

// Reproducible output needs this, since encoders are used again.
func TestCompressionDoesNotDependOnWhatCameBefore(t *testing.T) {
	data := noise(1 << 20)
	first, _ := Compress(data, Zstd)
	for size := 1; size < 16<<20; size *= 7 {
		_, _ = Compress(bytes.Repeat(data[5:], 16)[:size], Zstd)
		if again, _ := Compress(data, Zstd); !bytes.Equal(again, first) {
			t.Errorf("after %d other bytes, the same data gave another stream", size)
		}
	}
}

func TestRealToolsReadWhatWeWrite(t *testing.T) {
	data := noise(100_000)
	for _, format := range []Format{Gzip, XZ, Zstd} {
		stream, err := Compress(data, format)
		if err != nil || !bytes.Equal(filter(t, stream, string(format), "-d"), data) {
			t.Errorf("%s: %v", format, err)
		}
	}
}
