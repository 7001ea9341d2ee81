package bundle

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"syscall"

	"mofedeb/internal/bundle/unpack"
	"mofedeb/internal/plaintext"
)

const (
	downloadAgain = "download it again"
	getDebianForm = "download the one for Debian instead"
)

// refuse makes the sentence "<bundle> <cause>; <remedy>".
func (r *reader) refuse(cause, remedy string) error {
	return errors.New(plaintext.PrintableLine(r.Origin + " " + cause + "; " + remedy))
}

// explain gives the errors of the layers below their remedy.
func (r *reader) explain(err error) error {
	var notArchive *unpack.NotArchiveError
	var pathErr *fs.PathError
	switch {
	case errors.Is(err, syscall.ENOSPC), errors.Is(err, syscall.EDQUOT):
		return r.explainFullDisk()
	case errors.As(err, &notArchive):
		return r.explainKind(notArchive.Kind)
	case errors.Is(err, unpack.ErrTruncated):
		return r.refuse("is truncated, as after an interrupted download", downloadAgain)
	case errors.Is(err, unpack.ErrDamaged):
		return r.refuse(err.Error(), downloadAgain)
	case errors.Is(err, unpack.ErrUnsafe), errors.Is(err, unpack.ErrLimit):
		return r.refuse(err.Error(), "no real bundle is like that, so check where it came from")
	case errors.Is(err, fs.ErrPermission) && errors.As(err, &pathErr):
		return fmt.Errorf("cannot use %s: %w; change its permissions, or run as a user who has them", plaintext.PrintableLine(pathErr.Path), pathErr.Err)
	}
	return err
}

// explainFullDisk says which disk is full. It does not wrap the cause, or callers would add the same explanation again.
func (r *reader) explainFullDisk() error {
	return fmt.Errorf("cannot read %s: the disk that holds %s is full (%s); free some space, or point XDG_CACHE_HOME at a larger one",
		r.Origin, cmp.Or(r.opts.CacheDir, os.TempDir()), syscall.ENOSPC.Error())
}

func (r *reader) explainKind(kind unpack.Kind) error {
	switch kind {
	case unpack.Empty:
		return r.refuse("is empty", downloadAgain)
	case unpack.WebPage:
		return r.refuse("is a web page (HTML), probably NVIDIA's licence page or a proxy's error, not a bundle", "accept the licence in a browser and save the file that it then offers")
	case unpack.RPM:
		return r.refuse("is an RPM package", getDebianForm)
	case unpack.LFSPointer:
		return r.refuse("is a Git LFS pointer, not the bundle itself", "run git lfs pull")
	}
	return r.refuse("is not a tarball, ISO image, zip file or doca-host package", "give the file as NVIDIA offers it, or a directory of .deb files")
}
