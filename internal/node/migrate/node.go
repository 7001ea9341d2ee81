package migrate

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"slices"
	"strings"

	"mofedeb/internal/codec"
	"mofedeb/internal/debian/depsolve"
	"mofedeb/internal/debian/system"
)

// A node is what dpkg and apt know about the machine.
type node struct {
	architecture string
	installed    []system.Package
	debian       []*depsolve.Package          // of the machine's own release
	offered      []system.Package             // by every other source
	sources      map[*depsolve.Package]string // the repository of each offered package
	release      string                       // Debian's code name, or "" if apt has only a site's copy under another origin
	history      []transaction
	interrupted  *journal // nil unless a migration is unfinished
	files        fs.FS
}

func readNode(ctx context.Context, aptOptions []string) (*node, error) {
	n, err := readDpkg(ctx)
	if err != nil {
		return nil, err
	}
	if n.interrupted, err = readJournal(n.files); err != nil {
		return nil, err
	}
	if err := n.readSources(ctx, aptOptions); err != nil {
		return nil, err
	}
	return n, n.readHistory()
}

// readDpkg asks dpkg what is installed, because its status file is out of date after it was killed.
func readDpkg(ctx context.Context) (*node, error) {
	architecture, err := output(ctx, "dpkg", "--print-architecture")
	if err != nil {
		return nil, fmt.Errorf("%w; run migrate on the Debian node itself", err)
	}
	n := &node{architecture: strings.TrimSpace(string(architecture)), files: os.DirFS("/"), sources: map[*depsolve.Package]string{}}
	text, err := output(ctx, "dpkg-query", "--status")
	if err != nil {
		return nil, err
	}
	status, err := system.ParseStatus(string(text))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", system.StatusFile, err)
	}
	n.installed = slices.DeleteFunc(status.Installed(), n.isForeign)
	return n, nil
}

func (n *node) isForeign(p system.Package) bool {
	return p.Architecture != n.architecture && p.Architecture != "all"
}

func (n *node) offer(index, repository string) error {
	packages, err := system.ParsePackages(index)
	for _, p := range slices.DeleteFunc(packages, n.isForeign) {
		n.offered, n.sources[p.Package] = append(n.offered, p), repository
	}
	return err
}

// readSources reads the lists of apt's last update, so that the plan holds only what apt can install.
func (n *node) readSources(ctx context.Context, aptOptions []string) error {
	query := []string{"indextargets", "--format", "$(FILENAME)\t$(ORIGIN)\t$(CODENAME)\t$(REPO_URI)", "Created-By: Packages"}
	targets, err := output(ctx, "apt-get", slices.Concat(aptOptions, query)...)
	if err != nil {
		return err
	}
	osRelease, _ := fs.ReadFile(n.files, "etc/os-release")
	release := cmp.Or(system.ParseOSRelease(string(osRelease))["VERSION_CODENAME"], "sid")
	for line := range strings.Lines(string(targets)) {
		fields := strings.Split(strings.TrimSuffix(line, "\n"), "\t")
		if len(fields) != 4 {
			continue
		}
		file, origin, codename, repository := fields[0], fields[1], fields[2], fields[3]
		text, err := output(ctx, "/usr/lib/apt/apt-helper", "cat-file", file)
		if err != nil {
			return err
		}
		// A site's own copy of Debian may call itself anything.
		isCopy := origin != "Debian" && bytes.Contains(text, []byte("Package: base-files\n"))
		switch {
		case isCopy || origin == "Debian" && slices.Contains([]string{release, release + "-updates", release + "-security"}, codename):
			if !isCopy {
				n.release = release
			}
			err = depsolve.Scan(bytes.NewReader(text), func(p *depsolve.Package) error {
				if p.Architecture == n.architecture || p.Architecture == "all" {
					n.debian = append(n.debian, p)
				}
				return nil
			})
		case origin != "Debian" && origin != "Debian Backports":
			err = n.offer(string(text), repository)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", file, err)
		}
	}
	if len(n.debian) == 0 {
		return fmt.Errorf("apt has no package lists for Debian %s; run apt-get update first", release)
	}
	return nil
}

func (n *node) readHistory() error {
	names, _ := fs.Glob(n.files, "var/log/apt/history.log*")
	var text bytes.Buffer
	for _, name := range names {
		if err := n.appendLog(&text, name); err != nil {
			return fmt.Errorf("cannot read apt's history in /%s: %w", name, err)
		}
	}
	n.history = parseHistory(text.String(), n.architecture)
	return nil
}

func (n *node) appendLog(text *bytes.Buffer, name string) error {
	file, err := n.files.Open(name)
	if err != nil {
		return err
	}
	defer file.Close()
	plain, err := codec.NewReader(file)
	if err != nil {
		return err
	}
	defer plain.Close()
	_, err = io.Copy(text, io.MultiReader(plain, strings.NewReader("\n")))
	return err
}

// output runs a command untranslated, since what it prints is parsed.
func output(ctx context.Context, name string, args ...string) ([]byte, error) {
	command := exec.CommandContext(ctx, name, args...)
	command.Env = append(os.Environ(), "LC_ALL=C")
	text, err := command.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		err = fmt.Errorf("%s failed: %s", name, bytes.TrimSpace(exit.Stderr))
	}
	return text, err
}
