// Package codec compresses and decompresses the stream formats of Debian archives.
package codec

import (
	"bufio"
	"bytes"
	"compress/bzip2"
	"fmt"
	"io"
	"os/exec"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/ulikunitz/xz"
	"github.com/ulikunitz/xz/lzma"
)

// Format is a compression format, spelled as on the command line.
type Format string

// The formats. Bzip2 and LZMA can only be read.
const (
	None  Format = "none"
	Gzip  Format = "gzip"
	XZ    Format = "xz"
	Zstd  Format = "zstd"
	Bzip2 Format = "bzip2"
	LZMA  Format = "lzma"
)

// maxWindow bounds the memory that a stream's header can ask for; xz -9 uses 64 MiB.
const maxWindow = 128 << 20

// Extension is the format's file name suffix, with its dot.
func (f Format) Extension() string {
	return map[Format]string{Gzip: ".gz", XZ: ".xz", Zstd: ".zst", Bzip2: ".bz2", LZMA: ".lzma"}[f]
}

// Detect names the format of a stream from its first ten bytes.
func Detect(head []byte) Format {
	has := func(magic string) bool { return bytes.HasPrefix(head, []byte(magic)) }
	switch {
	case has("\x1f\x8b"):
		return Gzip
	case has("\xfd7zXZ\x00"):
		return XZ
	case has("\x28\xb5\x2f\xfd"), len(head) >= 4 && head[0]&0xf0 == 0x50 && string(head[1:4]) == "\x2a\x4d\x18":
		return Zstd
	case has("BZh") && len(head) >= 10 && (string(head[4:10]) == "1AY&SY" || head[4] == 0x17):
		return Bzip2
	case has("\x5d\x00\x00"):
		return LZMA
	}
	return None
}

// NewReader decompresses r, whatever its format; plain data passes through.
// A section of a file is read from its start. Read it to the end to have its checksum verified, and always close it.
func NewReader(r io.Reader) (io.ReadCloser, error) {
	buffered := bufio.NewReaderSize(r, 128<<10)
	head, _ := buffered.Peek(10)
	format := Detect(head)
	// xz(1) is several times as fast as the library, and knows every filter.
	if format == XZ {
		if program, err := exec.LookPath("xz"); err == nil {
			var input io.Reader = buffered
			if file := reopenTail(r); file != nil {
				defer file.Close()
				input = file
			}
			return newProgramReader(input, program, "--decompress", "--stdout", "--threads=1", fmt.Sprintf("--memlimit=%d", maxWindow+2<<20))
		}
	}
	reader, err := newBuiltinReader(buffered, format)
	if err != nil {
		return nil, fmt.Errorf("bad %s data: %w", format, err)
	}
	return reader, nil
}

func newBuiltinReader(r *bufio.Reader, format Format) (io.ReadCloser, error) {
	switch format {
	case Gzip:
		return gzip.NewReader(r)
	case XZ:
		reader, err := xz.ReaderConfig{DictCap: lzma.MinDictCap}.NewReader(&xzGuard{input: r})
		return io.NopCloser(reader), err
	case Zstd:
		reader, err := zstd.NewReader(r, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxWindow))
		if err != nil {
			return nil, err
		}
		return reader.IOReadCloser(), nil
	case Bzip2:
		return io.NopCloser(bzip2.NewReader(r)), nil
	case LZMA:
		reader, err := lzma.ReaderConfig{DictCap: maxWindow}.NewReader(r)
		return io.NopCloser(reader), err
	}
	return io.NopCloser(r), nil
}
