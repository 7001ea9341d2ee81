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
	"path"
	"slices"
	"strings"

	"mofedeb/internal/codec"
	"mofedeb/internal/debian/control"
	"mofedeb/internal/debian/depsolve"
)

// A node is what dpkg and apt know about the machine.
type node struct {
	architecture string
	installed    []record
	debian       []*depsolve.Package // of the machine's own release
	offered      []record            // by every other source
	history      []transaction
	files        fs.FS
}

// A record is a package that is installed, or that a source other than Debian offers.
type record struct {
	*depsolve.Package
	source, maintainer        string
	vendorName, vendorVersion string // set in our packages
	repository                string
}

func readNode(ctx context.Context) (*node, error) {
	architecture, err := output(ctx, "dpkg", "--print-architecture")
	if err != nil {
		return nil, fmt.Errorf("%w; run migrate on the Debian node itself", err)
	}
	n := &node{architecture: strings.TrimSpace(string(architecture)), files: os.DirFS("/")}
	status, err := os.ReadFile("/var/lib/dpkg/status")
	if err != nil {
		return nil, err
	}
	records, err := n.parseRecords(status, "")
	if err != nil {
		return nil, fmt.Errorf("/var/lib/dpkg/status: %w", err)
	}
	n.installed = slices.DeleteFunc(records, func(r record) bool { return !r.Installed() })
	if err := n.readSources(ctx); err != nil {
		return nil, err
	}
	return n, n.readHistory()
}

func (n *node) parseRecords(text []byte, repository string) ([]record, error) {
	paragraphs, err := control.Parse(text)
	if err != nil {
		return nil, err
	}
	var records []record
	for _, paragraph := range paragraphs {
		if architecture := paragraph.Get("Architecture"); architecture != n.architecture && architecture != "all" || paragraph.Get("Version") == "" {
			continue
		}
		p, err := depsolve.ParseOne(string(paragraph.Bytes()))
		if err != nil {
			return nil, err
		}
		source, _, _ := strings.Cut(paragraph.Get("Source"), " ")
		records = append(records, record{
			p, cmp.Or(source, p.Name), paragraph.Get("Maintainer"),
			paragraph.Get("Mofedeb-Vendor-Package"), paragraph.Get("Mofedeb-Vendor-Version"), repository,
		})
	}
	return records, nil
}

// readSources reads the lists of apt's last update, so that the plan holds only what apt can install.
func (n *node) readSources(ctx context.Context) error {
	targets, err := output(ctx, "apt-get", "indextargets", "--format", "$(FILENAME)\t$(ORIGIN)\t$(CODENAME)\t$(REPO_URI)", "Created-By: Packages")
	if err != nil {
		return err
	}
	release := n.codename()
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
			err = depsolve.Scan(bytes.NewReader(text), func(p *depsolve.Package) error {
				if p.Architecture == n.architecture || p.Architecture == "all" {
					n.debian = append(n.debian, p)
				}
				return nil
			})
		case origin != "Debian" && origin != "Debian Backports":
			var records []record
			records, err = n.parseRecords(text, repository)
			n.offered = append(n.offered, records...)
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

func (n *node) codename() string {
	text, _ := fs.ReadFile(n.files, "etc/os-release")
	for line := range strings.Lines(string(text)) {
		if value, found := strings.CutPrefix(line, "VERSION_CODENAME="); found {
			return strings.Trim(value, "\"'\n")
		}
	}
	return "sid"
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

// shipsService reports whether an installed package has an init script or a systemd service.
func (n *node) shipsService(name string) bool {
	for _, list := range []string{name, name + ":" + n.architecture} {
		text, _ := fs.ReadFile(n.files, "var/lib/dpkg/info/"+list+".list")
		for file := range strings.SplitSeq(string(text), "\n") {
			if dir := path.Dir(file); dir == "/etc/init.d" || strings.HasSuffix(dir, "/systemd/system") && path.Ext(file) == ".service" {
				return true
			}
		}
	}
	return false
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
