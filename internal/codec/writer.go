package codec

import (
	"bytes"
	"fmt"
	"io"
	"sync"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/ulikunitz/xz"
)

// NewWriter compresses to w. The same input always gives the same bytes, so no
// outside program is used. Close flushes, and leaves w open.
func NewWriter(w io.Writer, format Format) (io.WriteCloser, error) {
	switch format {
	case Zstd:
		return newZstdWriter(w)
	case XZ:
		return xz.NewWriter(w)
	case Gzip:
		return gzip.NewWriterLevel(w, gzip.BestCompression)
	case None:
		return plainWriter{w}, nil
	}
	return nil, fmt.Errorf("cannot write %q compression; use zstd or xz", format)
}

// idleZstdWriters saves clearing a new window for each stream.
var idleZstdWriters sync.Pool

func newZstdWriter(w io.Writer) (io.WriteCloser, error) {
	if encoder, _ := idleZstdWriters.Get().(*zstd.Encoder); encoder != nil {
		encoder.Reset(w)
		return &pooledWriter{encoder}, nil
	}
	// The next level would save a tenth of the size, and take a third longer.
	encoder, err := zstd.NewWriter(w, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithAllLitEntropyCompression(true),
		zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(4<<20))
	return &pooledWriter{encoder}, err
}

type pooledWriter struct{ encoder *zstd.Encoder }

func (w *pooledWriter) Write(p []byte) (int, error) { return w.encoder.Write(p) }

func (w *pooledWriter) Close() error {
	if w.encoder == nil {
		return nil
	}
	err := w.encoder.Close()
	idleZstdWriters.Put(w.encoder)
	w.encoder = nil
	return err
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
