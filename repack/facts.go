package repack

import (
	"bytes"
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
	"mofedeb/internal/elfinfo"
	"mofedeb/recipes"
)

const (
	maxTextFile      = 4 << 20
	maxKeptText      = 64 << 20 // per package
	maxCompiledPath  = 256
	maxCompiledPaths = 4096 // per file
)

// scanError blames the package only if the fault is not this machine's.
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

// readFacts learns from the spool all that planning needs of the files' contents.
func (v *vendorPackage) readFacts() error {
	keptText := 0
	for _, file := range v.files {
		if file.Kind != deb.Regular || file.Size < int64(len(elfinfo.Magic)) || isUnusedAtRunTime(file.folded) {
			continue
		}
		if err := file.spooled.read(file.readFacts); err != nil {
			return err
		}
		for _, line := range file.lines {
			keptText += len(line)
		}
		if keptText > maxKeptText {
			return fmt.Errorf("%s holds more than the limit of %d MiB of scripts; pass --exclude %s", v.name, maxKeptText>>20, v.name)
		}
	}
	return nil
}

func (f *vendorFile) readFacts(content *io.SectionReader) error {
	head := make([]byte, min(f.Size, 512))
	_, err := content.ReadAt(head, 0)
	switch {
	case err != nil:
		return err
	case bytes.HasPrefix(head, []byte(elfinfo.Magic)):
		return f.readELF(content)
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

// isEditable names the code and the configuration. Of other text, only lines with a path are kept.
func isEditable(name string) bool {
	return isReadWhole(name) || isBuildMetadata(name) || fspath.Within(name, "/etc") || systemDirOf(name) != "" ||
		recipes.MatchesFile(name, "*.sh", "*.py", "*.pm", "*.pl", "*.tcl", "*.conf", "*.cfg", "*.service", "*.socket")
}

// isReadWhole names the files of which every line is kept, as it is of a script.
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
	// A script that another one reads may have no first line to tell it by.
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

func (f *vendorFile) readELF(content *io.SectionReader) error {
	facts, err := elfinfo.Read(content)
	if err != nil {
		return nil // what the loader cannot read either is only data
	}
	f.elf = &facts
	found := map[string]bool{}
	err = eachChunk(content, facts.Constants, maxCompiledPath, func(offset int64, chunk []byte, own int) error {
		for _, top := range systemDirs {
			for at := range occurrences(chunk, own, top) {
				if !startsPath(content, facts.Constants, offset+int64(at)) {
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
