package repack

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"mofedeb/internal/debian/deb"
	"mofedeb/internal/debian/fspath"
	"mofedeb/internal/driver/dkms"
	"mofedeb/internal/elfinfo"
	"mofedeb/recipes"
)

const (
	maxTextFile      = 4 << 20
	maxKeptText      = 64 << 20 // per package
	maxCompiledPath  = 256
	maxCompiledPaths = 4096 // per file
)

// scanError adds the remedy. It blames the package unless the error comes from this machine's files.
func scanError(file, name string, err error) error {
	var local *fs.PathError
	if errors.As(err, &local) || errors.Is(err, context.Canceled) {
		return fmt.Errorf("cannot unpack %s: %w", file, err)
	}
	if errors.Is(err, deb.ErrLimit) {
		return fmt.Errorf("%s %w; no real package is like that, so check where it came from, or pass --exclude %s", file, err, name)
	}
	return fmt.Errorf("cannot read %s: %w; download the bundle again, or pass --exclude %s", file, err, name)
}

// hasFacts reports whether the planner or the proof needs to know anything of a file's content.
func (f *vendorFile) hasFacts() bool {
	return f.Kind == deb.Regular && f.Size >= int64(len(elfinfo.Magic)) && (!isUnusedAtRunTime(f.folded) || dkms.StatesLimit(f.folded))
}

// countText adds a file's lines to the text that the package keeps in memory, and enforces the limit.
func (v *vendorPackage) countText(file *vendorFile) error {
	for _, line := range file.lines {
		v.keptText += len(line)
	}
	if v.keptText > maxKeptText {
		return fmt.Errorf("%w: it holds more than %d MiB of scripts", deb.ErrLimit, maxKeptText>>20)
	}
	return nil
}

// readFacts reads an ELF file's headers, or a text file's lines.
func (f *vendorFile) readFacts(content *io.SectionReader) error {
	head := make([]byte, min(f.Size, 512))
	_, err := content.ReadAt(head, 0)
	switch {
	case err != nil:
		return err
	case dkms.StatesLimit(f.folded):
		script, err := io.ReadAll(io.LimitReader(content, maxTextFile))
		f.kernelLimit = dkms.ReadLimit(script)
		return err
	case bytes.HasPrefix(head, []byte(elfinfo.Magic)):
		// A file that the loader could not read either counts as data.
		if facts, err := elfinfo.Read(content); err == nil {
			f.elf = &facts
		}
	case f.Size <= maxTextFile && bytes.IndexByte(head, 0) < 0:
		return f.readLines(content)
	}
	return nil
}

// isUnusedAtRunTime reports whether a file is neither run nor read as configuration where it lies.
func isUnusedAtRunTime(name string) bool {
	if fspath.Within(name, "/usr/src") {
		return !isReadWhole(name)
	}
	return recipes.MatchesFile(name, docDir, debugDir, "/usr/include", "/usr/lib/firmware")
}

// isEditable reports whether a file is code or configuration. Of other text, only lines with a path are kept.
func isEditable(name string) bool {
	return isReadWhole(name) || isBuildMetadata(name) || fspath.Within(name, "/etc") || systemDirOf(name) != "" ||
		recipes.MatchesFile(name, "*.sh", "*.py", "*.pm", "*.pl", "*.tcl", "*.conf", "*.cfg", "*.service", "*.socket")
}

// isReadWhole reports whether all lines of a file are kept, as they are for a script.
func isReadWhole(name string) bool {
	return recipes.MatchesFile(name, "*.pc", "dkms.conf") || isUnit(name)
}

func isBuildMetadata(name string) bool {
	return slices.Contains([]string{".pc", ".la", ".cmake"}, path.Ext(name))
}

func (f *vendorFile) readLines(content io.Reader) error {
	data, err := io.ReadAll(content)
	if err != nil || bytes.IndexByte(data, 0) >= 0 {
		return err
	}
	// A script that is only sourced may have no #! line.
	isScript := bytes.HasPrefix(data, []byte("#!")) || bytes.Contains(data, []byte("systemctl "))
	whole, signs := isReadWhole(f.folded) || isScript, systemDirs
	if isEditable(f.folded) {
		signs = []string{"/", ".service", ".so", "share"}
	}
	for line := range strings.SplitSeq(string(data), "\n") {
		if whole || slices.ContainsFunc(signs, func(sign string) bool { return strings.Contains(line, sign) }) {
			f.lines = append(f.lines, strings.Clone(line))
		}
	}
	return nil
}

// readCompiledPaths finds the absolute paths among an ELF file's constants. It reads forwards.
func (f *vendorFile) readCompiledPaths(content *io.SectionReader) error {
	if f.elf == nil {
		return nil
	}
	constants := slices.SortedFunc(slices.Values(f.elf.Constants), func(a, b elfinfo.Range) int { return cmp.Compare(a.Offset, b.Offset) })
	found := map[string]bool{}
	err := eachChunk(content, constants, maxCompiledPath, func(offset int64, chunk []byte, own int) error {
		for _, top := range systemDirs {
			for at := range occurrences(chunk, own, top) {
				if !startsPath(content, constants, offset+int64(at)) {
					continue
				}
				text := chunk[at:min(len(chunk), at+maxCompiledPath)]
				if end := bytes.IndexFunc(text, func(r rune) bool { return !isPathCharacter(r) }); end >= 0 && len(found) < maxCompiledPaths {
					found[strings.TrimRight(string(text[:end]), "/")] = true
				}
			}
		}
		return nil
	})
	f.compiledPaths = slices.Sorted(maps.Keys(found))
	return err
}

func isPathCharacter(r rune) bool {
	return r >= 'a' && r <= 'z' || r >= 'A' && r <= 'Z' || r >= '0' && r <= '9' || strings.ContainsRune("/._+-@", r)
}
