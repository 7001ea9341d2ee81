// Package elfinfo reads what the dynamic loader needs to know of an ELF file.
package elfinfo

import (
	"bytes"
	"debug/elf"
	"errors"
	"fmt"
	"io"
	"strings"
)

// Magic starts every ELF file.
const Magic = elf.ELFMAG

// Facts describes one ELF file. Static programs, objects and detached debug
// files have only an Architecture.
type Facts struct {
	// Architecture is Debian's name for the machine, or "" for one that no
	// Debian port runs, such as firmware.
	Architecture string
	Soname       string
	Needed       []string
	RunPath      []string // DT_RUNPATH
	RPath        []string // DT_RPATH, which the loader ignores when there is a RunPath
	// Versions lists the symbol versions needed from each library, such as GLIBC_2.34.
	Versions map[string][]string
	// Defines lists the symbol versions that a library has.
	Defines []string
	// OpensLibraries is true if the file may call dlopen.
	OpensLibraries bool
	// Constants are the parts of the file that hold compiled-in strings.
	Constants []Range
}

// Range is a run of bytes in a file.
type Range struct{ Offset, Size int64 }

// SearchPath is the list of directories that the file asks the loader to search.
func (f Facts) SearchPath() []string {
	if len(f.RunPath) > 0 {
		return f.RunPath
	}
	return f.RPath
}

const maxTableSize = 64 << 10

// Read parses an ELF file. Like the loader it follows the program headers, so
// missing or stale section headers do not mislead it.
func Read(r io.ReaderAt) (facts Facts, err error) {
	// debug/elf is documented to panic on some malformed input.
	defer func() {
		if cause := recover(); cause != nil {
			facts, err = Facts{}, fmt.Errorf("malformed ELF file: %v", cause)
		}
	}()
	file, err := elf.NewFile(r)
	if err != nil {
		return Facts{}, err
	}
	facts.Architecture, facts.Constants = architectureOf(file), constants(file)
	tags, err := dynamicTags(file)
	if err != nil || len(tags[elf.DT_STRTAB]) == 0 {
		return facts, err
	}
	text := func(tag elf.DynTag) (values []string) {
		for _, offset := range tags[tag] {
			value, readErr := stringAt(file, tags[elf.DT_STRTAB][0]+offset)
			err = errors.Join(err, readErr)
			values = append(values, value)
		}
		return values
	}
	directories := func(tag elf.DynTag) []string {
		return strings.FieldsFunc(strings.Join(text(tag), ":"), func(r rune) bool { return r == ':' })
	}
	facts.Needed, facts.RunPath, facts.RPath = text(elf.DT_NEEDED), directories(elf.DT_RUNPATH), directories(elf.DT_RPATH)
	if names := text(elf.DT_SONAME); len(names) > 0 {
		facts.Soname = names[0]
	}
	facts.Versions, facts.Defines = neededVersions(file), definedVersions(file)
	facts.OpensLibraries = opensLibraries(file)
	return facts, err
}

func opensLibraries(file *elf.File) bool {
	section := file.Section(".dynstr")
	if section == nil {
		return true
	}
	names, err := section.Data()
	return err != nil || bytes.Contains(names, []byte("dlopen\x00")) || bytes.Contains(names, []byte("dlmopen\x00"))
}

func constants(file *elf.File) (ranges []Range) {
	add := func(offset, size uint64) {
		if offset < 1<<62 && size < 1<<62 {
			ranges = append(ranges, Range{int64(offset), int64(size)})
		}
	}
	for _, name := range []string{".rodata", ".data"} {
		if section := file.Section(name); section != nil && section.Type == elf.SHT_PROGBITS {
			add(section.Offset, section.FileSize)
		}
	}
	for _, segment := range file.Progs {
		if len(file.Sections) == 0 && segment.Type == elf.PT_LOAD {
			add(segment.Off, segment.Filesz)
		}
	}
	return ranges
}

func neededVersions(file *elf.File) map[string][]string {
	needs, err := file.DynamicVersionNeeds()
	if err != nil {
		return nil // a file without symbol versions
	}
	versions := map[string][]string{}
	for _, library := range needs {
		for _, need := range library.Needs {
			// The loader does without a weak one.
			if need.Flags&elf.VER_FLG_WEAK == 0 {
				versions[library.Name] = append(versions[library.Name], need.Dep)
			}
		}
	}
	return versions
}

func definedVersions(file *elf.File) (names []string) {
	versions, _ := file.DynamicVersions() // an error means that there are none
	for _, version := range versions {
		names = append(names, version.Name)
	}
	return names
}

func dynamicTags(file *elf.File) (map[elf.DynTag][]uint64, error) {
	// A detached debug file keeps its program headers, but not their contents.
	if section := file.Section(".dynamic"); section != nil && section.Type == elf.SHT_NOBITS {
		return nil, nil
	}
	word, size := file.ByteOrder.Uint64, 8
	if file.Class == elf.ELFCLASS32 {
		word, size = func(b []byte) uint64 { return uint64(file.ByteOrder.Uint32(b)) }, 4
	}
	tags := map[elf.DynTag][]uint64{}
	for _, segment := range file.Progs {
		if segment.Type != elf.PT_DYNAMIC {
			continue
		}
		table, err := io.ReadAll(io.LimitReader(segment.Open(), maxTableSize))
		if err != nil {
			return nil, err
		}
		for ; len(table) >= 2*size && word(table) != uint64(elf.DT_NULL); table = table[2*size:] {
			tag := elf.DynTag(word(table))
			tags[tag] = append(tags[tag], word(table[size:]))
		}
	}
	return tags, nil
}

func stringAt(file *elf.File, address uint64) (string, error) {
	for _, segment := range file.Progs {
		if segment.Type != elf.PT_LOAD || address < segment.Vaddr || address-segment.Vaddr >= segment.Filesz {
			continue
		}
		buffer := make([]byte, 4096)
		n, _ := segment.ReadAt(buffer, int64(address-segment.Vaddr))
		if text, _, found := bytes.Cut(buffer[:n], []byte{0}); found {
			return string(text), nil
		}
	}
	return "", errors.New("malformed ELF file: a dynamic string lies outside its segment")
}

func architectureOf(file *elf.File) string {
	if file.Class == elf.ELFCLASS32 {
		return map[elf.Machine]string{elf.EM_386: "i386", elf.EM_ARM: "armhf"}[file.Machine]
	}
	return map[elf.Machine]string{
		elf.EM_X86_64: "amd64", elf.EM_AARCH64: "arm64", elf.EM_PPC64: "ppc64el", elf.EM_RISCV: "riscv64", elf.EM_S390: "s390x",
	}[file.Machine]
}
