package image

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/match"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
)

// refName is the annotation that names an image in an OCI layout.
const refName = "org.opencontainers.image.ref.name"

type transport string

// The transports are spelled as skopeo and podman spell them.
const (
	inRegistry     transport = "docker://"
	inLayout       transport = "oci:"
	inArchive      transport = "docker-archive:"
	inPackedLayout transport = "oci-archive:" // can only be read
)

// A Location is where an image is read from or written to.
type Location struct {
	transport transport
	place     string // a reference, a directory or a file
	tag       string // in a layout or an archive; optional
}

// hostPattern matches a reference that starts with a registry's host.
var hostPattern = regexp.MustCompile(`^(localhost|[a-zA-Z0-9][^/]*[.:][^/]+)/`)

// ParseBase is ParseLocation, but also takes a reference without a host, such as debian:12.
func ParseBase(text string) (Location, error) {
	location, err := ParseLocation(text)
	if err != nil && strings.ContainsAny(text, ":@") && !strings.Contains(text, "://") {
		return ParseLocation(string(inRegistry) + text)
	}
	return location, err
}

// ParseLocation reads docker://REFERENCE, oci:DIR[:TAG] or docker-archive:FILE[:NAME:TAG].
// The prefix may be left off an existing path, a name ending in .tar, and a reference that starts with a host.
func ParseLocation(text string) (Location, error) {
	if reference, found := strings.CutPrefix(text, string(inRegistry)); found {
		if _, err := name.ParseReference(reference); err != nil {
			return Location{}, fmt.Errorf("%q is not an image reference; write it like docker://HOST/NAME:TAG", text)
		}
		return Location{transport: inRegistry, place: reference}, nil
	}
	for _, t := range []transport{inLayout, inArchive, inPackedLayout} {
		if rest, found := strings.CutPrefix(text, string(t)); found && rest != "" && !strings.HasPrefix(rest, "//") {
			place, tag, _ := strings.Cut(rest, ":")
			if _, err := name.NewTag(tag); t == inArchive && tag != "" && err != nil {
				return Location{}, fmt.Errorf("%q is not an image name; write it like docker-archive:FILE:NAME:TAG", tag)
			}
			return Location{transport: t, place: place, tag: tag}, nil
		}
	}
	info, err := os.Stat(text)
	switch {
	case err == nil && info.IsDir():
		return Location{transport: inLayout, place: text}, nil
	case err == nil, strings.HasSuffix(text, ".tar"):
		return Location{transport: inArchive, place: text}, nil
	case hostPattern.MatchString(text) && !strings.Contains(text, "://"):
		return ParseLocation(string(inRegistry) + text)
	}
	return Location{}, fmt.Errorf("cannot tell where image %q is; write docker://HOST/NAME:TAG, oci:DIR or FILE.tar", text)
}

func (l Location) String() string {
	return strings.TrimSuffix(string(l.transport)+l.place+":"+l.tag, ":")
}

func remoteOptions(ctx context.Context) []remote.Option {
	return []remote.Option{remote.WithContext(ctx), remote.WithAuthFromKeychain(authn.DefaultKeychain), remote.WithUserAgent("mofedeb")}
}

func (l Location) read(ctx context.Context, platform v1.Platform, workDir string) (v1.Image, error) {
	switch l.transport {
	case inRegistry:
		reference, err := name.ParseReference(l.place)
		if err != nil {
			return nil, err
		}
		return remote.Image(reference, append(remoteOptions(ctx), remote.WithPlatform(platform))...)
	case inLayout:
		index, err := layout.ImageIndexFromPath(l.place)
		if err != nil {
			return nil, err
		}
		return pick(index, l.tag, platform)
	}
	return l.readArchive(ctx, platform, workDir)
}

// pick returns the one image of an index that has the tag, if any, and suits the platform.
func pick(index v1.ImageIndex, tag string, platform v1.Platform) (v1.Image, error) {
	manifest, err := index.IndexManifest()
	if err != nil {
		return nil, err
	}
	var candidates []v1.Descriptor
	for _, d := range manifest.Manifests {
		if (tag == "" || d.Annotations[refName] == tag) && (d.Platform == nil || len(manifest.Manifests) == 1 || d.Platform.Satisfies(platform)) {
			candidates = append(candidates, d)
		}
	}
	if len(candidates) != 1 {
		return nil, fmt.Errorf("%d of its %d images fit the tag and %s, where one is needed", len(candidates), len(manifest.Manifests), platform.Architecture)
	}
	if !candidates[0].MediaType.IsIndex() {
		return index.Image(candidates[0].Digest)
	}
	inner, err := index.ImageIndex(candidates[0].Digest)
	if err != nil {
		return nil, err
	}
	return pick(inner, "", platform)
}

func (l Location) write(ctx context.Context, img v1.Image, defaultTag string) error {
	switch l.transport {
	case inRegistry:
		reference, err := name.ParseReference(l.place)
		if err != nil {
			return err
		}
		return remote.Write(reference, img, remoteOptions(ctx)...)
	case inLayout:
		return l.writeLayout(img, defaultTag)
	case inPackedLayout:
		return errors.New("an oci-archive can only be read; write oci:DIR or FILE.tar")
	}
	if l.tag == "" {
		l.tag = "mofed:" + defaultTag
	}
	tag, err := name.NewTag(l.tag)
	if err != nil {
		return err
	}
	temporary := filepath.Join(filepath.Dir(l.place), fmt.Sprintf(".%s.%d", filepath.Base(l.place), os.Getpid()))
	defer os.Remove(temporary)
	if err := tarball.WriteToFile(temporary, tag, img); err != nil {
		return err
	}
	return os.Rename(temporary, l.place)
}

func (l Location) writeLayout(img v1.Image, defaultTag string) error {
	if l.tag == "" {
		l.tag = defaultTag
	}
	path, err := layout.FromPath(l.place)
	if errors.Is(err, os.ErrNotExist) {
		if entries, _ := os.ReadDir(l.place); len(entries) > 0 {
			return errors.New("the directory holds other files than an OCI layout")
		}
		path, err = layout.Write(l.place, empty.Index)
	}
	if err != nil {
		return err
	}
	config, err := img.ConfigFile()
	if err != nil {
		return err
	}
	return path.ReplaceImage(img, match.Name(l.tag), layout.WithAnnotations(map[string]string{refName: l.tag}), layout.WithPlatform(*config.Platform()))
}
