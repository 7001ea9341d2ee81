package sample

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path"
	"slices"
	"strings"

	"mofedeb/internal/debian/deb"
	"mofedeb/internal/debian/fspath"
)

// gather collects a package's files from Debian's and from its own description.
func (p vendorPackage) gather(originals map[string]string) (files []deb.File, err error) {
	files = append(slices.Clone(p.files), text("/usr/share/doc/"+p.name+"/README", "A sample, not NVIDIA's "+p.name+".\n"))
	for i, name := range p.from {
		original, err := deb.Open(originals[name])
		if err != nil {
			return nil, err
		}
		err = original.Walk(func(entry deb.Entry, content io.Reader) error {
			if i == 0 && entry.Path == "/usr/share/doc/"+name+"/copyright" {
				entry.Path = "/usr/share/doc/" + p.name + "/copyright"
			} else if fspath.Within(entry.Path, "/usr/share/doc") || fspath.Within(entry.Path, "/usr/share/lintian") {
				return nil
			} else if p.arrange != nil {
				entry.Path = p.arrange(entry.Path)
			}
			if entry.Path == "" || entry.Kind == deb.Directory {
				return nil
			}
			data, err := io.ReadAll(content)
			files = append(files, deb.File{Path: entry.Path, Kind: entry.Kind, Mode: entry.Mode, Link: entry.Link, Data: data})
			return err
		})
		if err = errors.Join(err, original.Close()); err != nil {
			return nil, err
		}
	}
	for i, file := range files {
		files[i].Conffile = fspath.Within(file.Path, "/etc") && file.Link == ""
	}
	if p.finish != nil {
		return p.finish(files)
	}
	return files, nil
}

func text(name, content string) deb.File { return deb.File{Path: name, Data: []byte(content)} }

func script(name, body string) deb.File {
	return deb.File{Path: name, Mode: 0o755, Data: []byte("#!/bin/sh\n" + body + "\n")}
}

// plainLibDir moves libraries to /usr/lib, where the vendor's UCX and opensm have theirs.
func plainLibDir(triplet string) func(string) string {
	return func(name string) string { return strings.Replace(name, "/usr/lib/"+triplet, "/usr/lib", 1) }
}

// only keeps the files whose paths hold one of the words.
func only(words ...string) func(string) string {
	return func(name string) string {
		if slices.ContainsFunc(words, func(word string) bool { return strings.Contains(name, word) }) {
			return name
		}
		return ""
	}
}

// asIfBuiltForPlainLibDir makes compiled-in paths, build files and links agree with plainLibDir.
func asIfBuiltForPlainLibDir(triplet string) func([]deb.File) ([]deb.File, error) {
	return func(files []deb.File) ([]deb.File, error) {
		modules := "/usr/lib/" + triplet + "/ucx\x00"
		// The linker lets the string "ucx" share this one's tail, so that stays.
		shorter := "/usr/lib/ucx" + strings.Repeat("\x00", len(triplet)-2) + "ucx\x00"
		for i, file := range files {
			files[i].Link = plainLibDir(triplet)(file.Link)
			if bytes.IndexByte(file.Data, 0) >= 0 {
				files[i].Data = bytes.ReplaceAll(file.Data, []byte(modules), []byte(shorter))
			} else {
				files[i].Data = bytes.ReplaceAll(file.Data, []byte("/lib/"+triplet), []byte("/lib"))
			}
		}
		return files, nil
	}
}

// cudaModule turns one of UCX's modules into a stand-in for its CUDA module, which needs libcuda.
func cudaModule(files []deb.File) ([]deb.File, error) {
	i := slices.IndexFunc(files, func(file deb.File) bool { return path.Base(file.Path) == "libuct_cma.so.0.0.0" })
	if i < 0 {
		return nil, errors.New("libucx0 no longer has libuct_cma.so.0.0.0")
	}
	module, err := patchelf(files[i].Data, "--add-needed", "libcuda.so.1")
	if err != nil {
		return nil, err
	}
	files[i].Path = "/usr/lib/ucx/libuct_cuda.so.0.0.0"
	files[i].Data, err = patchelf(module, "--set-soname", "libuct_cuda.so.0")
	return append(files, deb.File{Path: "/usr/lib/ucx/libuct_cuda.so.0", Link: "libuct_cuda.so.0.0.0"}), err
}

func patchelf(program []byte, change ...string) ([]byte, error) {
	scratch, err := os.CreateTemp("", "mofedeb-sample-")
	if err != nil {
		return nil, err
	}
	defer os.Remove(scratch.Name())
	_, err = scratch.Write(program)
	if err = errors.Join(err, scratch.Close()); err != nil {
		return nil, err
	}
	if output, err := exec.Command("patchelf", append(change, scratch.Name())...).CombinedOutput(); err != nil {
		return nil, fmt.Errorf("patchelf: %w: %s", err, output)
	}
	return os.ReadFile(scratch.Name())
}
