package download

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"os"
	"path/filepath"

	"mofedeb/internal/disk"
)

// partial is the unfinished file behind File. Its lock makes two downloads to one destination take turns.
type partial struct {
	*os.File
	dest      string
	written   int64
	committed bool
}

func openPartial(ctx context.Context, dest string) (*partial, error) {
	if err := os.MkdirAll(filepath.Dir(dest), 0o755); err != nil {
		return nil, err
	}
	file, err := disk.LockExclusive(ctx, dest+".part")
	if err != nil {
		return nil, err
	}
	written, err := file.Seek(0, io.SeekEnd)
	if err != nil {
		file.Close()
		return nil, err
	}
	return &partial{File: file, dest: dest, written: written}, nil
}

func (p *partial) Write(data []byte) (int, error) {
	n, err := p.WriteAt(data, p.written)
	p.written += int64(n)
	return n, err
}

func (p *partial) size() int64           { return p.written }
func (p *partial) validatorPath() string { return p.dest + ".part.etag" }

func (p *partial) validator() string {
	data, _ := os.ReadFile(p.validatorPath()) // without one, the download starts again
	return string(data)
}

// staging is beside dest, because the file may be too large for /tmp. It clears what a killed run left there.
func (p *partial) staging() (string, error) {
	dir := p.dest + ".part.d"
	return dir, cmp.Or(os.RemoveAll(dir), os.Mkdir(dir, 0o700))
}

func (p *partial) restart(validator string) error {
	p.written = 0
	if err := p.Truncate(0); err != nil {
		return err
	}
	return os.WriteFile(p.validatorPath(), []byte(validator), 0o644)
}

// fill completes the file and checks it. Bytes that can never become the right file are thrown away.
func (p *partial) fill(ctx context.Context, rawURL string, opts Options) (Result, error) {
	var result Result
	err := transfer(ctx, rawURL, p, opts.withDefaults(16<<30))
	if err == nil {
		hash := sha256.New()
		if result.Size, err = io.Copy(hash, io.NewSectionReader(p, 0, p.written)); err != nil {
			return Result{}, err
		}
		result.SHA256 = hex.EncodeToString(hash.Sum(nil))
		result.Validator = p.validator()
		err = opts.check(result.SHA256)
	}
	if errors.Is(err, ErrChecksum) || errors.Is(err, ErrTooLarge) || errors.Is(err, ErrNotFound) {
		_ = p.restart("") // the first error is the one to report
	}
	return result, err
}

func (p *partial) commit() error {
	if err := p.Sync(); err != nil {
		return err
	}
	os.Remove(p.validatorPath())
	err := os.Rename(p.Name(), p.dest)
	p.committed = err == nil
	return err
}

func (p *partial) close() {
	if !p.committed && p.written == 0 {
		os.Remove(p.validatorPath())
		os.Remove(p.Name())
	}
	p.Close()
}
