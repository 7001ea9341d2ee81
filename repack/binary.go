package repack

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"iter"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"

	"mofedeb/internal/codec"
	"mofedeb/internal/elfinfo"
)

// eachChunk visits ranges of a file piece by piece. Each chunk runs on by overlap
// bytes past its own, so that a string which starts in it is seen whole.
func eachChunk(r io.ReaderAt, ranges []elfinfo.Range, overlap int, visit func(offset int64, chunk []byte, own int) error) error {
	const chunkSize = 1 << 20
	for _, part := range ranges {
		buffer := make([]byte, min(part.Size, int64(chunkSize+overlap)))
		for done := int64(0); done < part.Size; done += chunkSize {
			n, err := r.ReadAt(buffer[:min(part.Size-done, int64(len(buffer)))], part.Offset+done)
			if err != nil && err != io.EOF {
				return err
			}
			if n == 0 {
				break
			}
			if err := visit(part.Offset+done, buffer[:n], min(n, chunkSize)); err != nil {
				return err
			}
		}
	}
	return nil
}

// occurrences yields where text starts within the first own bytes of chunk.
func occurrences(chunk []byte, own int, text string) iter.Seq[int] {
	return func(yield func(int) bool) {
		for at := 0; at < own; at += len(text) {
			next := bytes.Index(chunk[at:], []byte(text))
			if at += next; next < 0 || at >= own || !yield(at) {
				return
			}
		}
	}
}

// padded lengthens the path to with slashes until it is as long as from. The
// ending that they share keeps its place, since linkers let strings share tails.
func padded(from, to string) (string, bool) {
	missing := len(from) - len(to)
	at := strings.LastIndex(to, "/")
	if missing < 0 || (missing > 0 && at < 0) {
		return "", false
	}
	for i := at; i >= 0; i-- {
		if to[i] == '/' && strings.HasSuffix(from, to[i:]) {
			at = i
		}
	}
	at = max(at, 0)
	return to[:at] + strings.Repeat("/", missing) + to[at:], true
}

// replaceConstants makes same-length edits among an ELF file's constants.
func replaceConstants(file *os.File, ranges []elfinfo.Range, edits []Edit) error {
	for _, edit := range edits {
		if len(edit.Old) != len(edit.New) || edit.Old == "" {
			return fmt.Errorf("%q cannot take the place of %q in a binary", edit.New, edit.Old)
		}
		count := 0
		err := eachChunk(file, ranges, len(edit.Old)+1, func(offset int64, chunk []byte, own int) error {
			for at := range occurrences(chunk, own, edit.Old) {
				if end := at + len(edit.Old); continuesName(edit.Old, chunk[end:]) || isSystemPath(edit.Old) && !startsPath(file, ranges, offset+int64(at)) {
					continue
				}
				count++
				if _, err := file.WriteAt([]byte(edit.New), offset+int64(at)); err != nil {
					return err
				}
			}
			return nil
		})
		if err != nil {
			return err
		}
		if count == 0 && edit.Required {
			return missingString(edit.Old)
		}
	}
	return nil
}

// systemDirs are the top directories of the paths that may have moved.
var systemDirs = []string{"/usr/", "/etc/", "/bin/", "/sbin/", "/lib/", "/lib64/"}

func isSystemPath(text string) bool {
	return slices.ContainsFunc(systemDirs, func(dir string) bool { return strings.HasPrefix(text, dir) })
}

// beforePath matches what may stand before an absolute path: no part of a longer path, a format or a variable.
var beforePath = regexp.MustCompile(`(?:^|[^\w./})+@~-]|-[LI]|:-|://)$`)

// startsPath reports whether a path starts at an offset of one of the ranges.
func startsPath(r io.ReaderAt, ranges []elfinfo.Range, offset int64) bool {
	start := offset - int64(len("://"))
	for _, part := range ranges {
		if part.Offset <= offset {
			start = max(start, part.Offset)
		}
	}
	before := make([]byte, offset-start)
	n, _ := r.ReadAt(before, start) // what follows it was just read
	return beforePath.Match(before[:n])
}

// continuesName reports whether rest makes the last part of name a longer one, as "2" does for /usr/share/ib.
func continuesName(name string, rest []byte) bool {
	return !strings.HasSuffix(name, "/") && len(rest) > 0 && rest[0] != '/' && isPathCharacter(rune(rest[0]))
}

func missingString(text string) error {
	return fmt.Errorf("it lacks the string %q that a recipe must patch; this release needs a new recipe (see --recipes)", text)
}

// PatchelfVersion identifies the patchelf on PATH, which decides the bytes of rewritten programs.
func PatchelfVersion(ctx context.Context) (string, error) {
	output, err := exec.CommandContext(ctx, "patchelf", "--version").Output()
	if err != nil {
		return "", fmt.Errorf("cannot run patchelf (%w); install it with: apt install patchelf", err)
	}
	return strings.TrimSpace(strings.TrimPrefix(string(output), "patchelf")), nil
}

func patchelf(ctx context.Context, args ...string) error {
	command := exec.CommandContext(ctx, "patchelf", args...)
	command.Env = append(os.Environ(), codec.HugePages)
	if output, err := command.CombinedOutput(); err != nil {
		return fmt.Errorf("patchelf: %w: %s", err, bytes.TrimSpace(output))
	}
	return nil
}

// rewriteELF writes the file that the plan makes of a vendor's to name, and returns its facts.
func rewriteELF(ctx context.Context, content spooled, name string, facts elfinfo.Facts, plan FilePlan) (*elfinfo.Facts, error) {
	if content.alone() && len(plan.Edits) == 0 && len(plan.RunPath) > 0 {
		return relink(ctx, content.file, name, facts, plan)
	}
	copied, err := os.Create(name + ".copy")
	if err != nil {
		return nil, err
	}
	defer os.Remove(copied.Name())
	err = content.read(func(r *io.SectionReader) error {
		_, err := io.Copy(copied, r)
		return err
	})
	if err = cmp.Or(err, replaceConstants(copied, facts.Constants, plan.Edits), copied.Close()); err != nil {
		return nil, err
	}
	if len(plan.RunPath) == 0 {
		return &facts, os.Rename(copied.Name(), name)
	}
	return relink(ctx, copied.Name(), name, facts, plan)
}

// relink has patchelf copy a file with the plan's RUNPATH and further libraries.
func relink(ctx context.Context, original, name string, facts elfinfo.Facts, plan FilePlan) (*elfinfo.Facts, error) {
	if len(plan.AddNeeded) == 0 {
		return setRunPath(ctx, original, name, facts, plan.RunPath)
	}
	// All in one run, since each rewrites the whole file; but not the RUNPATH's, where patchelf 0.14 mixes up the strings.
	added, extended := slices.Sorted(slices.Values(plan.AddNeeded)), name+".needed"
	defer os.Remove(extended)
	args := []string{"--output", extended}
	for _, soname := range added {
		args = append(args, "--add-needed", soname)
	}
	if err := patchelf(ctx, append(args, original)...); err != nil {
		return nil, err
	}
	facts.Needed = append(added, facts.Needed...)
	return setRunPath(ctx, extended, name, facts, plan.RunPath)
}

// setRunPath has patchelf copy a file with another RUNPATH, and checks that it changed nothing else of note.
// In place, patchelf would truncate the file first, which makes ext4 write it to disk at once.
func setRunPath(ctx context.Context, original, name string, before elfinfo.Facts, runPath []string) (*elfinfo.Facts, error) {
	if err := patchelf(ctx, "--set-rpath", strings.Join(runPath, ":"), "--output", name, original); err != nil {
		return nil, err
	}
	file, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	after, err := elfinfo.Read(file)
	if err != nil {
		return nil, fmt.Errorf("patchelf damaged it: %w", err)
	}
	if !slices.Equal(after.SearchPath(), runPath) || !slices.Equal(after.Needed, before.Needed) || after.Soname != before.Soname {
		return nil, fmt.Errorf("patchelf left it with the RUNPATH %q and the libraries %q", after.SearchPath(), after.Needed)
	}
	return &after, nil
}
