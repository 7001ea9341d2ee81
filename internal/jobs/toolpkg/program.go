package toolpkg

import (
	"bytes"
	gobuildinfo "debug/buildinfo"
	"fmt"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"time"

	"mofedeb/internal/debian/control"
	"mofedeb/internal/elfinfo"
)

const mainPackage = "mofedeb/cmd/mofedeb"

// A program is a mofedeb executable.
type program struct {
	data      []byte
	facts     elfinfo.Facts
	committed time.Time // of its source; zero if it was not built in a clone
}

func readProgram(file string) (program, error) {
	data, err := os.ReadFile(file)
	if err != nil {
		return program{}, err
	}
	info, err := gobuildinfo.Read(bytes.NewReader(data))
	if err != nil || info.Path != mainPackage {
		return program{}, fmt.Errorf("%s is not a mofedeb executable; `make deb` builds one for each architecture in dist/", file)
	}
	p := program{data: data}
	if p.facts, err = elfinfo.Read(bytes.NewReader(data)); err != nil {
		return program{}, fmt.Errorf("%s is not built for Linux: %w", file, err)
	}
	for _, setting := range info.Settings {
		if setting.Key == "vcs.time" {
			p.committed, _ = time.Parse(time.RFC3339, setting.Value)
		}
	}
	return p, nil
}

// libc returns the dependency of a program built with cgo, or "".
func (p program) libc() string {
	if len(p.facts.Needed) == 0 {
		return ""
	}
	needed := []string{"2.2"}
	for _, versions := range p.facts.Versions {
		for _, name := range versions {
			if version, ok := strings.CutPrefix(name, "GLIBC_2."); ok {
				needed = append(needed, "2."+version)
			}
		}
	}
	return "libc6 (>= " + slices.MaxFunc(needed, control.CompareVersions) + ")"
}

// Running returns this process's executable if that is mofedeb, and "" in a test or any other program.
func Running() string {
	if info, ok := debug.ReadBuildInfo(); !ok || info.Path != mainPackage {
		return ""
	}
	file, _ := os.Executable()
	return file
}

// Find returns the executable for a Debian architecture: running itself, or
// else its sibling mofedeb-ARCHITECTURE. It returns "" if neither fits.
func Find(running, architecture string) string {
	for _, file := range []string{running, filepath.Join(filepath.Dir(running), "mofedeb-"+architecture)} {
		if Architecture(file) == architecture {
			return file
		}
	}
	return ""
}

// Architecture returns Debian's name for an executable's machine, or "".
func Architecture(name string) string {
	file, err := os.Open(name)
	if err != nil {
		return ""
	}
	defer file.Close()
	facts, _ := elfinfo.Read(file)
	return facts.Architecture
}
