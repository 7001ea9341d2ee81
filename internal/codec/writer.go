package codec

import (
	"bytes"
	"fmt"
	"io"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/ulikunitz/xz"
)

// NewWriter compresses to w. The same input always gives the same bytes, so no
// outside program is used. Close flushes, and leaves w open.
func NewWriter(w io.Writer, format Format) (io.WriteCloser, error) {
	switch format {
	case Zstd:
		return zstd.NewWriter(w, zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(4<<20))
	case XZ:
		return xz.NewWriter(w)
	case Gzip:
		return gzip.NewWriterLevel(w, gzip.BestCompression)
	case None:
		return plainWriter{w}, nil
	}
	return nil, fmt.Errorf("cannot write %q compression; use zstd or xz", format)
}

type plainWriter struct{ io.Writer }

func (plainWriter) Close() error { return nil }

// Compress is NewWriter for small data.
func Compress(data []byte, format Format) ([]byte, error) {
	var out bytes.Buffer
	w, err := NewWriter(&out, format)
	if err != nil {
		return nil, err
	}
	if _, err := w.Write(data); err != nil {
		return nil, err
	}
	err = w.Close()
	return out.Bytes(), err
}
