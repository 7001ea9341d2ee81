package pipeline

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"

	"mofedeb/internal/jobs/manifest"
	"mofedeb/internal/jobs/toolpkg"
	"mofedeb/internal/progress"
	"mofedeb/repack"
	"mofedeb/resolver"
)

// Tool says where the mofedeb package comes from, which gives nodes doctor and
// migrate. With the zero value there is none.
type Tool struct {
	Executable string // the user's choice
	Running    string // otherwise this one, or its sibling for the architecture
	Manual     toolpkg.Manual
	remembered bool // Executable is an earlier build's, perhaps for another architecture
}

// choose returns the executable to package for an architecture, if there is one.
func (t Tool) choose(architecture string, report *progress.Reporter) (string, error) {
	if t.remembered && t.Executable != "" && toolpkg.Architecture(t.Executable) != architecture {
		t.Executable = ""
	}
	if t.Executable != "" {
		if _, err := os.Stat(t.Executable); err != nil {
			return "", fmt.Errorf("--tool: %w", err)
		}
		if toolpkg.Architecture(t.Executable) != architecture {
			return "", fmt.Errorf("--tool: %s is not an executable for %s; `make deb` writes dist/mofedeb-%[2]s", t.Executable, architecture)
		}
	}
	if t.Executable != "" || t.Running == "" {
		return t.Executable, nil
	}
	found := toolpkg.Find(t.Running, architecture)
	if found == "" {
		report.Warn("this release gets no mofedeb package, so its nodes lack doctor and migrate: there is no mofedeb-%[1]s beside %[2]s. "+
			"`make deb` writes dist/mofedeb-%[1]s; put it there, or pass it to build with --tool", architecture, t.Running)
	}
	return found, nil
}

// packageTool writes the mofedeb package. Which build of the tool it holds is
// no part of the release's fingerprint: a new revision would make every node
// reinstall the stack and compile its driver again.
func (b job) packageTool() ([]repack.Written, error) {
	if b.Tool.Executable == "" {
		return nil, nil
	}
	pkg, err := toolpkg.New(toolpkg.Recipe{Executable: b.Tool.Executable, Manual: b.Tool.Manual})
	if err != nil {
		return nil, err
	}
	data, err := pkg.Bytes(cmp.Or(b.Debian.CacheDir, b.workDir))
	if err != nil {
		return nil, err
	}
	written := repack.Written{Path: filepath.Join(b.workDir, pkg.FileName()), Size: int64(len(data)), SHA256: fmt.Sprintf("%x", sha256.Sum256(data))}
	written.Package, written.Plan.Licence = describeTool(pkg), manifest.OwnLicence()
	return []repack.Written{written}, os.WriteFile(written.Path, data, 0o644)
}

// describeTool spares each build the decompression of a payload that it knows.
func describeTool(pkg *toolpkg.Package) resolver.Package {
	described := resolver.Package{Control: pkg.Control(), UserSpace: true}
	for path, needed := range pkg.Files() {
		described.Files = append(described.Files, resolver.File{Path: path, Needed: needed})
	}
	return described
}
