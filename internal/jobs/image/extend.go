package image

import (
	"archive/tar"
	"context"
	"io"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"
	"github.com/klauspost/compress/gzip"

	"mofedeb/internal/debian/depsolve"
	"mofedeb/internal/disk"
)

const (
	releaseLabel = "mofedeb.release"
	defaultPath  = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
)

// extend returns the base with the packages in files installed, and notes in result those left unconfigured.
func (b *base) extend(ctx context.Context, opts Options, prefix string, files []string, added []*depsolve.Package, result *Result, workDir string) (v1.Image, error) {
	original, err := b.image.ConfigFile()
	if err != nil {
		return nil, err
	}
	config := original.DeepCopy()
	if !opts.Time.IsZero() {
		config.Created.Time = opts.Time
	} else if config.Created.IsZero() {
		config.Created.Time = time.Unix(0, 0).UTC()
	}
	config.OS, config.Architecture = "linux", b.architecture
	config.Config.Labels = map[string]string{}
	maps.Copy(config.Config.Labels, original.Config.Labels)
	config.Config.Labels[releaseLabel] = result.Release
	if opts.SetPath {
		config.Config.Env = withVendorPath(config.Config.Env, prefix)
	}
	configured, err := mutate.ConfigFile(b.image, config)
	if err != nil {
		return nil, err
	}

	file := filepath.Join(workDir, "layer.tar.gz")
	err = disk.StreamAtomic(file, 0o644, func(w io.Writer) (err error) {
		result.Unconfigured, err = b.writeLayer(ctx, opts, w, files, added, config.Created.Time)
		return err
	})
	if err != nil {
		return nil, err
	}
	// A manifest may not mix Docker's media types with OCI's.
	layerType := types.DockerLayer
	if manifestType, err := b.image.MediaType(); err != nil {
		return nil, err
	} else if manifestType == types.OCIManifestSchema1 {
		layerType = types.OCILayer
	}
	layer, err := tarball.LayerFromFile(file, tarball.WithMediaType(layerType))
	if err != nil {
		return nil, err
	}
	return mutate.Append(configured, mutate.Addendum{Layer: layer, History: v1.History{Created: config.Created, CreatedBy: "mofedeb image: " + result.Release}})
}

func (b *base) writeLayer(ctx context.Context, opts Options, w io.Writer, files []string, added []*depsolve.Package, created time.Time) (pending []string, err error) {
	compressed := gzip.NewWriter(w)
	in := installer{
		layer:    &layer{archive: tar.NewWriter(compressed), root: b.root, time: created, written: map[string]bool{}},
		scripted: map[string]bool{},
	}
	for _, p := range b.status {
		in.status = append(in.status, p.Control)
	}
	for i, file := range files {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		opts.Progress.Advance(int64(i), int64(len(files)), "")
		if err := in.install(file); err != nil {
			return nil, err
		}
	}
	pending = unconfigured(b.architecture, added, in.scripted)
	if err := in.finish(pending); err != nil {
		return nil, err
	}
	return pending, compressed.Close()
}

func withVendorPath(env []string, prefix string) []string {
	vendorPath := prefix + "/bin:" + prefix + "/sbin"
	at := slices.IndexFunc(env, func(variable string) bool { return strings.HasPrefix(variable, "PATH=") })
	if at < 0 {
		return append(env, "PATH="+vendorPath+":"+defaultPath)
	}
	if !strings.Contains(env[at], vendorPath) {
		env[at] = "PATH=" + vendorPath + ":" + strings.TrimPrefix(env[at], "PATH=")
	}
	return env
}
