package remote

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/partial"
	registry "github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"mofedeb/aptrepo/internal/repostore"
)

const (
	titleAnnotation = "org.opencontainers.image.title"
	layerType       = "application/octet-stream"
	// configType is the one that oras push gives files, so that no engine mistakes them for an image.
	configType = "application/vnd.unknown.config.v1+json"
	// commonLayerLimit is where some registries start to refuse a manifest.
	commonLayerLimit = 500
)

// artifact is a repository in a registry, as apt-transport-oci reads it: one manifest,
// with a layer for each file that is not empty, titled with its path. Moving the tag switches all files at once.
type artifact struct {
	tag    name.Tag
	puller *registry.Puller
	pusher *registry.Pusher
	notify func(string)
	// manifest is the one last read, or nil if there was none.
	manifest []byte
}

func connectOCI(reference string, options Options) (*artifact, error) {
	// With no default registry, a name that lacks its host cannot end up on Docker Hub.
	parsing := []name.Option{name.WithDefaultRegistry("")}
	if options.PlainHTTP {
		parsing = append(parsing, name.Insecure)
	}
	tag, err := name.NewTag(strings.TrimSuffix(reference, "/"), parsing...)
	if err != nil || tag.RegistryStr() == "" {
		return nil, fmt.Errorf("%w oci://%s: want oci://HOST/NAME[:TAG], with the name in lower case", ErrLocation, reference)
	}
	a := &artifact{tag: tag, notify: options.Notify}
	access := []registry.Option{registry.WithAuthFromKeychain(authn.DefaultKeychain), registry.WithUserAgent("mofedeb")}
	if a.puller, err = registry.NewPuller(access...); err != nil {
		return nil, err
	}
	a.pusher, err = registry.NewPusher(access...)
	return a, err
}

func (a *artifact) readManifest(ctx context.Context) ([]byte, error) {
	descriptor, err := a.puller.Get(ctx, a.tag)
	if refusal, ok := errors.AsType[*transport.Error](err); ok && refusal.StatusCode == http.StatusNotFound {
		return nil, nil
	}
	if err != nil {
		return nil, a.explain(err)
	}
	return descriptor.Manifest, nil
}

func (a *artifact) catalog(ctx context.Context) (signed []byte, err error) {
	if a.manifest, err = a.readManifest(ctx); a.manifest == nil {
		return nil, err
	}
	manifest, err := v1.ParseManifest(bytes.NewReader(a.manifest))
	if err != nil {
		return nil, err
	}
	for _, layer := range manifest.Layers {
		if layer.Annotations[titleAnnotation] == repostore.CatalogName && layer.Size <= maxCatalogSize {
			var data bytes.Buffer
			err := fetch(ctx, a, repostore.File{Path: repostore.CatalogName, Size: layer.Size, SHA256: layer.Digest.Hex}, &data)
			return data.Bytes(), err
		}
	}
	return nil, errors.New("that tag holds something other than a mofedeb repository; choose another")
}

func (a *artifact) open(ctx context.Context, file repostore.File) (io.ReadCloser, error) {
	layer, err := a.puller.Layer(ctx, a.tag.Digest("sha256:"+file.SHA256))
	if err != nil {
		return nil, a.explain(err)
	}
	return layer.Compressed()
}

func (a *artifact) replace(ctx context.Context, u *upload) error {
	config := static.NewLayer([]byte("{}"), configType)
	descriptor, err := partial.Descriptor(config)
	if err != nil {
		return err
	}
	manifest := v1.Manifest{SchemaVersion: 2, MediaType: types.OCIManifestSchema1, Config: *descriptor}
	// ECR and Artifact Registry refuse empty blobs. Clients never request one, because Release and the catalog give its size as 0.
	files := slices.DeleteFunc(append(slices.Clone(u.inventory.Files), u.catalogFile()), func(f repostore.File) bool { return f.Size == 0 })
	for _, file := range files {
		manifest.Layers = append(manifest.Layers, v1.Descriptor{
			MediaType: layerType, Size: file.Size, Digest: digest(file), Annotations: map[string]string{titleAnnotation: file.Path},
		})
	}
	raw, err := json.Marshal(manifest)
	if err != nil || bytes.Equal(raw, a.manifest) {
		return err
	}
	if len(files) > commonLayerLimit {
		a.notify(fmt.Sprintf("warning: the repository has %d files, and some registries refuse more than %d; mofedeb repo prune makes it smaller", len(files), commonLayerLimit))
	}
	// The pusher asks for each digest first, and opens only the files that the registry lacks.
	err = each(ctx, files, func(ctx context.Context, file repostore.File) error {
		layer, err := partial.CompressedToLayer(&fileLayer{file: file, upload: u})
		if err != nil {
			return err
		}
		return a.pusher.Upload(ctx, a.tag.Repository, layer)
	})
	if err == nil {
		err = a.pusher.Upload(ctx, a.tag.Repository, config)
	}
	if err != nil {
		return a.explain(err)
	}
	// Registries have no conditional write, so a race during the last request goes
	// unnoticed. Either winner leaves a consistent repository.
	if now, err := a.readManifest(ctx); err != nil {
		return err
	} else if !bytes.Equal(now, a.manifest) {
		return errRaced
	}
	return a.explain(a.pusher.Put(ctx, a.tag, rawManifest(raw)))
}

func (a *artifact) explain(err error) error {
	if refusal, ok := errors.AsType[*transport.Error](err); ok && (refusal.StatusCode == http.StatusUnauthorized || refusal.StatusCode == http.StatusForbidden) {
		return fmt.Errorf("%w; log in with docker login %s", err, a.tag.RegistryStr())
	}
	return err
}

func digest(file repostore.File) v1.Hash { return v1.Hash{Algorithm: "sha256", Hex: file.SHA256} }

type rawManifest []byte

func (m rawManifest) RawManifest() ([]byte, error)        { return m, nil }
func (m rawManifest) MediaType() (types.MediaType, error) { return types.OCIManifestSchema1, nil }

// fileLayer streams a file as it is.
type fileLayer struct {
	file    repostore.File
	upload  *upload
	counted sync.Once
}

func (l *fileLayer) Digest() (v1.Hash, error)            { return digest(l.file), nil }
func (l *fileLayer) Size() (int64, error)                { return l.file.Size, nil }
func (l *fileLayer) MediaType() (types.MediaType, error) { return layerType, nil }

func (l *fileLayer) Compressed() (io.ReadCloser, error) {
	if err := l.upload.check(l.file); err != nil {
		return nil, err
	}
	l.counted.Do(func() { l.upload.count(l.file) })
	return os.Open(filepath.Join(l.upload.dir, l.file.Path))
}
