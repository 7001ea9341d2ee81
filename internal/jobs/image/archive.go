package image

import (
	"archive/tar"
	"context"
	"errors"
	"io"
	"os"
	"path"
	"path/filepath"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"

	"mofedeb/internal/bundle/unpack"
	"mofedeb/internal/codec"
)

// readArchive reads a tarball, compressed or not: a saved Docker image, a packed OCI layout, or a bare root file system.
func (l Location) readArchive(ctx context.Context, platform v1.Platform, workDir string) (v1.Image, error) {
	open := func() (io.ReadCloser, error) { return openDecompressed(l.place) }
	names, err := topLevelNames(open)
	switch {
	case err != nil:
		return nil, err
	case names["manifest.json"] && l.tag == "":
		return tarball.Image(open, nil)
	case names["manifest.json"]:
		tag, err := name.NewTag(l.tag)
		if err != nil {
			return nil, err
		}
		return tarball.Image(open, &tag)
	case names["oci-layout"]:
		dir, err := unpackLayout(ctx, l.place, workDir)
		if err != nil {
			return nil, err
		}
		return Location{transport: inLayout, place: dir, tag: l.tag}.read(ctx, platform, workDir)
	}
	layer, err := tarball.LayerFromOpener(open)
	if err != nil {
		return nil, err
	}
	return mutate.AppendLayers(empty.Image, layer)
}

func openDecompressed(name string) (io.ReadCloser, error) {
	file, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	stream, err := codec.NewReader(file)
	if err != nil {
		file.Close()
		return nil, err
	}
	return decompressedFile{stream, file}, nil
}

type decompressedFile struct {
	io.ReadCloser
	file *os.File
}

func (d decompressedFile) Close() error {
	return errors.Join(d.ReadCloser.Close(), d.file.Close())
}

func topLevelNames(open tarball.Opener) (map[string]bool, error) {
	stream, err := open()
	if err != nil {
		return nil, err
	}
	defer stream.Close()
	names := map[string]bool{}
	for archive := tar.NewReader(stream); ; {
		header, err := archive.Next()
		if err == io.EOF {
			return names, nil
		} else if err != nil {
			return nil, err
		}
		if name := path.Clean(header.Name); path.Dir(name) == "." {
			names[name] = true
		}
	}
}

func unpackLayout(ctx context.Context, file, workDir string) (string, error) {
	limits := unpack.DefaultLimits()
	limits.Bytes = 256 << 30 // CUDA images are far larger than any bundle
	tree, err := (&unpack.Unpacker{Dir: workDir, Limits: limits}).Archive(ctx, file)
	if err != nil {
		return "", err
	}
	dir := filepath.Join(workDir, "layout")
	for name, unpacked := range tree {
		target := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(target), 0o755); err != nil {
			return "", err
		}
		if err := os.Link(unpacked.Path, target); err != nil {
			return "", err
		}
	}
	return dir, nil
}
