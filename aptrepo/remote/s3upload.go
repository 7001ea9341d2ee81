package remote

import (
	"bytes"
	"context"
	"crypto/md5"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/minio/minio-go/v7"

	"mofedeb/aptrepo/internal/repostore"
)

// pendingName is where a file is stored after its catalog is committed and before it replaces the old
// file. A Pull can then find every file, even if the publisher died in between.
func pendingName(file repostore.File) string { return "pending/" + file.SHA256 }

// replace commits by writing the catalog, on condition that it is unchanged since it was read. Of two concurrent
// publishers only one succeeds, and neither has overwritten anything before that point.
func (b *bucket) replace(ctx context.Context, u *upload) error {
	objects, err := b.list(ctx)
	if err != nil {
		return err
	}
	if _, ours := objects[repostore.CatalogName]; !ours {
		for name := range objects {
			if repostore.Published(name) && !repostore.Immutable(name) {
				return fmt.Errorf("it holds %s but no %s, so it is not a mofedeb repository; choose another prefix", name, repostore.CatalogName)
			}
		}
	}
	missing := slices.DeleteFunc(u.stage(repostore.StageImmutable), func(f repostore.File) bool {
		object, ok := objects[f.Path]
		return ok && object.Size == f.Size
	})
	if err := each(ctx, missing, func(ctx context.Context, f repostore.File) error { return b.send(ctx, u, f, f.Path, nil) }); err != nil {
		return err
	}
	var stale [2][]repostore.File
	for i, stage := range []repostore.Stage{repostore.StageMutable, repostore.StageInRelease} {
		for _, file := range u.stage(stage) {
			if current, err := b.holds(ctx, u, file, objects[file.Path].ETag); err != nil {
				return err
			} else if !current {
				stale[i] = append(stale[i], file)
			}
		}
	}
	pending := slices.Concat(stale[:]...)
	if u.previous == nil || u.previous.ID() != u.catalog.ID() {
		unsent := slices.DeleteFunc(slices.Clone(pending), func(f repostore.File) bool { return objects[pendingName(f)].Key != "" })
		if err := each(ctx, unsent, func(ctx context.Context, f repostore.File) error { return b.send(ctx, u, f, pendingName(f), nil) }); err != nil {
			return err
		}
		if err := b.send(ctx, u, u.catalogFile(), repostore.CatalogName, &b.catalogETag); err != nil {
			return err
		}
	}
	for _, files := range stale {
		if err := each(ctx, files, func(ctx context.Context, f repostore.File) error { return b.overwrite(ctx, u, f, objects[f.Path].ETag) }); err != nil {
			return err
		}
	}
	return b.tidy(ctx, u, objects, pending)
}

func (b *bucket) list(ctx context.Context) (map[string]minio.ObjectInfo, error) {
	objects := map[string]minio.ObjectInfo{}
	for object := range b.client.ListObjectsIter(ctx, b.name, minio.ListObjectsOptions{Prefix: b.prefix, Recursive: true}) {
		if object.Err != nil {
			return nil, explainS3(object.Err)
		}
		objects[strings.TrimPrefix(object.Key, b.prefix)] = object
	}
	return objects, ctx.Err()
}

// holds reports whether the object with this ETag has file's content.
func (b *bucket) holds(ctx context.Context, u *upload, file repostore.File, etag string) (bool, error) {
	if etag == "" {
		return false, nil
	}
	want, err := repostore.DirReader(u.dir)(file)
	if err != nil {
		return false, fmt.Errorf("%w; see mofedeb repo verify", err)
	}
	if sum := md5.Sum(want); hex.EncodeToString(sum[:]) == etag {
		return true, nil
	}
	// An encrypted object's ETag is not its MD5.
	got, _, err := b.read(ctx, file.Path, file.Size+1)
	return got != nil && bytes.Equal(got, want), err
}

// overwrite replaces a mutable object, unless a later state was committed meanwhile: a slow
// publisher must not put its InRelease over its successor's. etag was read while u was still the latest.
func (b *bucket) overwrite(ctx context.Context, u *upload, file repostore.File, etag string) (err error) {
	for range 5 {
		// The catalog is read after the ETag, so a later publisher's write changes at least one of them.
		if err := b.checkCurrent(ctx, u); err != nil {
			return err
		}
		if err = b.send(ctx, u, file, file.Path, &etag); !errors.Is(err, errRaced) {
			break
		}
		if _, etag, err = b.read(ctx, file.Path, 0); err != nil {
			break
		}
		err = errRaced
	}
	return err
}

func (b *bucket) checkCurrent(ctx context.Context, u *upload) error {
	signed, _, err := b.read(ctx, repostore.CatalogName, maxCatalogSize)
	if err == nil && !bytes.Equal(signed, u.catalog.Signed) {
		return errRaced
	}
	return err
}

// send streams file to the object name. Given an ETag, it writes only if the object
// has that ETag; "" means that the object must not exist.
func (b *bucket) send(ctx context.Context, u *upload, file repostore.File, name string, etag *string) error {
	if err := u.check(file); err != nil {
		return err
	}
	in, err := os.Open(filepath.Join(u.dir, file.Path))
	if err != nil {
		return err
	}
	defer in.Close()
	// One request per file: an interrupted multipart upload leaves parts that are billed but not listed.
	options := minio.PutObjectOptions{DisableMultipart: file.Size <= 5<<30, SendContentMd5: true}
	options.ContentType, options.CacheControl = repostore.Headers(file.Path)
	put := func(options minio.PutObjectOptions) error {
		_, err := b.client.Client.PutObject(ctx, b.name, b.prefix+name, io.NewSectionReader(in, 0, file.Size), file.Size, options)
		return err
	}
	if etag == nil {
		err = explainS3(put(options))
	} else {
		err = b.putIf(ctx, name, *etag, options, put)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	if name == file.Path {
		u.count(file)
	}
	return nil
}

// tidy deletes only files that the catalogs show to be obsolete. Any other file may be another publisher's upload.
func (b *bucket) tidy(ctx context.Context, u *upload, objects map[string]minio.ObjectInfo, pending []repostore.File) error {
	var doomed []repostore.File
	for _, name := range u.inventory.Pruned {
		doomed = append(doomed, repostore.File{Path: name})
	}
	if u.previous != nil {
		for _, file := range slices.Concat(u.previous.Earlier...) {
			if !slices.Contains(u.inventory.Files, file) {
				doomed = append(doomed, file)
			}
		}
	}
	doomed = slices.DeleteFunc(doomed, func(f repostore.File) bool { return objects[f.Path].Key == "" })
	u.result.Deleted += len(doomed)
	for _, file := range u.catalog.Files {
		if name := pendingName(file); objects[name].Key != "" || slices.Contains(pending, file) {
			doomed = append(doomed, repostore.File{Path: name})
		}
	}
	if len(doomed) == 0 {
		return nil
	}
	if err := b.checkCurrent(ctx, u); err != nil {
		return err
	}
	return each(ctx, doomed, func(ctx context.Context, f repostore.File) error {
		if err := b.client.RemoveObject(ctx, b.name, b.prefix+f.Path, minio.RemoveObjectOptions{}); err != nil {
			return fmt.Errorf("the new state is published, but %s could not be deleted: %w", f.Path, explainS3(err))
		}
		return nil
	})
}
