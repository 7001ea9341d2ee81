package repack

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"crypto/md5"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"mofedeb/internal/codec"
	"mofedeb/internal/debian/deb"
	"mofedeb/internal/elfinfo"
	"mofedeb/resolver"
)

// payloadBuilder streams one package's files from the spool into its data.tar.
type payloadBuilder struct {
	archive *deb.PayloadWriter
	scratch string // a file in which programs are edited
	time    time.Time
	// first holds the first copy of each content, so that hard links stay hard links.
	first map[string]writtenFile

	ledger    deb.Ledger
	described []resolver.File
}

type writtenFile struct {
	entry deb.Entry
	md5   string
	elf   *elfinfo.Facts
}

func writePayload(ctx context.Context, plan PackagePlan, vendor *vendorPackage, w io.Writer, format codec.Format, scratchDir string) (*payloadBuilder, error) {
	buffered := bufio.NewWriterSize(w, 256<<10)
	archive, err := deb.NewPayloadWriter(buffered, format, plan.Time)
	if err != nil {
		return nil, err
	}
	b := &payloadBuilder{archive: archive, scratch: filepath.Join(scratchDir, "file"), time: plan.Time, first: map[string]writtenFile{}}
	sources := map[string]*vendorFile{}
	for _, file := range vendor.files {
		sources[file.Path] = file
	}
	for _, file := range plan.Files {
		if file.From != "" && sources[file.From] == nil {
			return nil, fmt.Errorf("%s has no file %s", vendor.name, file.From)
		}
		written, err := b.add(ctx, file, sources[file.From])
		if err != nil {
			return nil, fmt.Errorf("%s: %w", cmp.Or(file.From, file.Path), err)
		}
		b.ledger.Record(written.entry, written.md5, file.Conffile)
		b.described = append(b.described, describe(written.entry, written.elf))
	}
	return b, cmp.Or(archive.Close(), buffered.Flush())
}

func (b *payloadBuilder) add(ctx context.Context, plan FilePlan, source *vendorFile) (writtenFile, error) {
	if source == nil {
		entry := deb.File{Path: plan.Path, Link: plan.Link, Mode: plan.Mode, Data: plan.Content}.Entry(b.time)
		return b.write(ctx, writtenFile{entry: entry}, bytes.NewReader(plan.Content))
	}
	source = source.content
	file := writtenFile{entry: source.Entry, elf: source.elf}
	file.entry.Path, file.entry.Link = plan.Path, cmp.Or(plan.Link, source.Link)
	if file.entry.ModTime.After(b.time) {
		file.entry.ModTime = b.time
	}
	if source.Kind != deb.Regular {
		return file, b.archive.Add(file.entry, nil)
	}
	identity := fmt.Sprint(source.Path, plan.RunPath, plan.AddNeeded, plan.Edits, plan.Prologue, string(plan.Content))
	if first, found := b.first[identity]; found && !plan.Conffile {
		first.entry.Path, first.entry.Link, first.entry.Kind, first.entry.Size = plan.Path, first.entry.Path, deb.HardLink, 0
		return first, b.archive.Add(first.entry, nil)
	}
	file, err := b.addRegular(ctx, file, plan, source.spooled)
	if !plan.Conffile {
		b.first[identity] = file
	}
	return file, err
}

func (b *payloadBuilder) addRegular(ctx context.Context, file writtenFile, plan FilePlan, content spooled) (_ writtenFile, err error) {
	if plan.Edited() && file.elf != nil {
		defer os.Remove(b.scratch)
		if file.elf, err = rewriteELF(ctx, content, b.scratch, *file.elf, plan); err != nil {
			return file, err
		}
		info, err := os.Stat(b.scratch)
		if err != nil {
			return file, err
		}
		content = spooled{file: b.scratch, size: info.Size()}
	}
	err = content.read(func(r *io.SectionReader) (err error) {
		if plan.Edited() && file.elf == nil {
			text, err := editText(r, plan)
			if err != nil {
				return err
			}
			r = io.NewSectionReader(strings.NewReader(text), 0, int64(len(text)))
		}
		file.entry.Size = r.Size()
		file, err = b.write(ctx, file, r)
		return err
	})
	return file, err
}

func (b *payloadBuilder) write(ctx context.Context, file writtenFile, content io.Reader) (writtenFile, error) {
	hash := md5.New()
	err := b.archive.Add(file.entry, io.TeeReader(cancellable{ctx, content}, hash))
	file.md5 = fmt.Sprintf("%x", hash.Sum(nil))
	return file, err
}

func editText(content *io.SectionReader, plan FilePlan) (string, error) {
	if content.Size() > maxTextFile {
		return "", errors.New("it is too large to edit as text")
	}
	data, err := io.ReadAll(content)
	if err != nil {
		return "", err
	}
	lines := strings.Split(string(data), "\n")
	for _, edit := range plan.Edits {
		if edit.Required && !slices.Contains(lines, edit.Old) {
			return "", missingString(edit.Old)
		}
	}
	return editedText(lines, plan), nil
}

func editedText(lines []string, plan FilePlan) string {
	edits := map[string]string{}
	for _, edit := range plan.Edits {
		edits[edit.Old] = edit.New
	}
	lines = slices.Clone(lines)
	for i, line := range lines {
		if edited, found := edits[line]; found {
			lines[i] = edited
		}
		if i+1 == plan.Prologue.Line {
			lines[i] = plan.Prologue.Text + lines[i]
		}
	}
	return strings.Join(lines, "\n") + string(plan.Content)
}
