package repack

import (
	"bufio"
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"mofedeb/internal/codec"
	"mofedeb/internal/debian/deb"
	"mofedeb/recipes"
	"mofedeb/resolver"
)

// Written is a finished package.
type Written struct {
	Path   string
	Size   int64
	SHA256 string
	Plan   PackagePlan
	// Package describes what was really written, for the proof.
	Package resolver.Package
}

// Write renders the planned packages, makes them in dir, and returns them in the same order.
func (inv *Inventory) Write(ctx context.Context, packages []Package, dir string, progress Progress) ([]Written, error) {
	return inv.WriteRendered(ctx, mapped(packages, Package.Render), dir, progress)
}

// WriteRendered is Write for plans that an earlier build stored.
func (inv *Inventory) WriteRendered(ctx context.Context, plans []PackagePlan, dir string, progress Progress) ([]Written, error) {
	vendors := make([]*vendorPackage, len(plans))
	for i, plan := range plans {
		vendors[i] = &vendorPackage{}
		if plan.Vendor == nil {
			continue
		}
		found := slices.IndexFunc(inv.packages, func(v *vendorPackage) bool { return v.name == plan.Vendor.Name && v.version == plan.Vendor.Version })
		if found < 0 {
			return nil, fmt.Errorf("%s is made from %s %s, which was not scanned", plan.Name, plan.Vendor.Name, plan.Vendor.Version)
		}
		vendors[i] = inv.packages[found]
	}
	written := make([]Written, len(plans))
	err := largestFirst(ctx, len(plans), func(i int) int64 { return vendors[i].size }, progress, func(ctx context.Context, i int) (name string, err error) {
		if written[i], err = inv.writePackage(ctx, plans[i], vendors[i], dir); err != nil {
			return "", fmt.Errorf("cannot write %s: %w", plans[i].Name, err)
		}
		return plans[i].Name, nil
	})
	return written, err
}

func (inv *Inventory) writePackage(ctx context.Context, plan PackagePlan, vendor *vendorPackage, dir string) (Written, error) {
	fields := plan.Control
	if err := fields.CheckIdentity(); err != nil {
		return Written{}, err
	}
	scratch, err := os.MkdirTemp(inv.dir, "package-")
	if err != nil {
		return Written{}, err
	}
	defer os.RemoveAll(scratch)
	data, err := os.Create(filepath.Join(scratch, "data"))
	if err != nil {
		return Written{}, err
	}
	defer data.Close()
	payload := deb.Payload{Name: "data.tar" + codec.Format(plan.Compression).Extension()}
	format := codec.Format(plan.Compression)
	var sink io.Writer = data
	if plan.CopyPayload {
		original, err := deb.Open(vendor.path)
		if err != nil {
			return Written{}, err
		}
		defer original.Close()
		// The files still pass by, for their checksums and facts.
		payload, format, sink = original.Payload(), codec.None, io.Discard
	}
	files, err := writePayload(ctx, plan, vendor, sink, format, scratch)
	if err != nil {
		return Written{}, err
	}
	if !plan.CopyPayload {
		if payload.Size, err = data.Seek(0, io.SeekCurrent); err != nil {
			return Written{}, err
		}
		payload.Content = io.NewSectionReader(data, 0, payload.Size)
	}
	members := map[string][]byte{}
	for name, script := range plan.Scripts {
		members[name] = []byte(script)
	}
	files.ledger.Complete(&fields, members)
	written := Written{Path: filepath.Join(dir, fields.DebName()), Plan: plan, Package: resolver.Package{
		Control: fields, Files: files.described, External: plan.External, Exceptions: plan.Exceptions,
		Kernel: plan.Kind == recipes.Kernel, UserSpace: isUserSpace(plan.Kind),
	}}
	err = written.store(func(w io.Writer) error { return deb.Assemble(w, fields, members, payload, plan.Time) })
	return written, err
}

func (w *Written) store(fill func(io.Writer) error) error {
	file, err := os.Create(w.Path)
	if err != nil {
		return err
	}
	defer file.Close()
	hash := sha256.New()
	buffered := bufio.NewWriterSize(io.MultiWriter(file, hash), 256<<10)
	if err := cmp.Or(fill(buffered), buffered.Flush()); err != nil {
		return err
	}
	// Publishing will wait for the disk, which can start now.
	_ = unix.SyncFileRange(int(file.Fd()), 0, 0, unix.SYNC_FILE_RANGE_WRITE)
	w.SHA256 = fmt.Sprintf("%x", hash.Sum(nil))
	w.Size, err = file.Seek(0, io.SeekCurrent)
	return errors.Join(err, file.Chmod(0o644), file.Close())
}
