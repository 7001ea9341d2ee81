package sourcepkg

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"mofedeb/internal/debian/control"
	"mofedeb/internal/debian/debiandoc"
	"mofedeb/repack"
)

// packaging is what the files that a maintainer edits say now.
type packaging struct {
	*Published
	name, version string // of the changelog's first entry
	time          time.Time
	edited        map[string][]byte // the documents that differ from the published ones, as a deb holds them
	architectures map[string]string // by package
	host          string
}

func (t *tree) readPackaging(ctx context.Context) (*packaging, error) {
	p := &packaging{Published: t.Published, edited: map[string][]byte{}, architectures: map[string]string{}}
	for _, name := range []string{changelogFile, copyrightFile} {
		data, err := t.root.ReadFile(name)
		if err != nil {
			return nil, err
		}
		if digest(data) != t.Published.Documents[name] {
			p.edited[name] = data
		}
	}
	if data, edited := p.edited[changelogFile]; edited {
		p.edited[changelogFile] = debiandoc.Compress(data)
	}
	entry, err := t.ask(ctx, nil, "dpkg-parsechangelog")
	if err != nil {
		return nil, err
	}
	seconds, err := strconv.ParseInt(entry.Get("Timestamp"), 10, 64)
	if p.name, p.version, p.time = entry.Get("Source"), entry.Get("Version"), time.Unix(seconds, 0).UTC(); err != nil || control.CheckVersion(p.version) != nil {
		return nil, fmt.Errorf("the first entry of %s lacks a valid version or date; write it with dch", changelogFile)
	}
	if t.Compile != nil {
		if p.host, err = t.run(ctx, nil, "dpkg-architecture", "--query", "DEB_HOST_ARCH"); err != nil {
			return nil, err
		}
	}
	return p, t.readControl(p)
}

func (t *tree) readControl(p *packaging) error {
	text, err := t.root.ReadFile(controlFile)
	if err != nil {
		return err
	}
	paragraphs, err := control.Parse(text)
	if err != nil {
		return fmt.Errorf("%s: %w", controlFile, err)
	}
	for _, paragraph := range paragraphs[min(1, len(paragraphs)):] {
		name := paragraph.Get("Package")
		if !slices.ContainsFunc(t.products(), func(product Product) bool { return product.name() == name }) {
			return fmt.Errorf("%s has the package %q, but %s has no files for it; only `mofedeb build` can add or rename a package", controlFile, name, instructionsFile)
		}
		p.architectures[name] = paragraph.Get("Architecture")
	}
	if len(p.architectures) == 0 {
		return fmt.Errorf("%s has no binary package", controlFile)
	}
	return nil
}

func (t *tree) ask(ctx context.Context, env []string, program string, args ...string) (control.Paragraph, error) {
	output, err := t.run(ctx, env, program, args...)
	if err != nil {
		return control.Paragraph{}, err
	}
	return control.ParseOne([]byte(output))
}

// builds reports whether a target makes a package. The older formats make all.
func (p *packaging) builds(name string, target Target) bool {
	if p == nil {
		return true
	}
	architectures, listed := p.architectures[name]
	if architectures == "all" {
		return target != BinaryArch
	}
	return listed && target != BinaryIndep && (strings.Contains(architectures, "any") || strings.Contains(architectures, strings.TrimSpace(p.host)))
}

func (p *packaging) isUpload() bool { return p.version != p.Version }

func (p *packaging) timeOr(published time.Time) time.Time {
	if p.isUpload() {
		return p.time
	}
	return published
}

func (p *packaging) documentOr(path, pkg string, published []byte) []byte {
	if data, edited := p.edited[documentAt(path, pkg, p.Version)]; edited {
		return data
	}
	return published
}

var relationFields = []string{"Pre-Depends", "Depends", "Recommends", "Suggests", "Conflicts", "Breaks", "Replaces", "Provides"}

// binaryParagraph describes a deb as debian/control would, with no variables.
func binaryParagraph(published control.Paragraph) (fields control.Paragraph) {
	for _, name := range slices.Concat([]string{"Package", "Architecture", "Multi-Arch", "Section", "Priority", "Homepage"}, relationFields, []string{"Description"}) {
		fields.Set(name, strings.ReplaceAll(published.Get(name), "${", "${}{"))
	}
	return fields
}

var binNMU = regexp.MustCompile(`\+b\d+$`)

// fields returns a deb's control file. dpkg-gencontrol reads debian/control, but it also reorders and respells.
// So it reads the published fields too, and one that comes out the same both times keeps its published text.
func (t *tree) fields(ctx context.Context, published control.Paragraph, architecture, shlibs string, interpreters []string) (control.Paragraph, error) {
	p := t.packaging
	version := repack.UploadVersion(published.Get("Version"), p.Version, p.version)
	var env []string
	if architecture != "all" {
		env = []string{"DEB_HOST_ARCH=" + architecture}
	}
	generate := func(file string) (control.Paragraph, error) {
		return t.ask(ctx, env, "dpkg-gencontrol", "-O", "-c"+file, "-p"+published.Get("Package"), "-v"+version, "-P"+t.scratch,
			"-VInstalled-Size=0", "-Vmisc:Depends=", "-Vshlibs:Depends="+shlibs, "-V"+interpretersVariable+"="+strings.Join(interpreters, ", "))
	}
	now, err := generate(controlFile)
	if err != nil {
		return now, err
	}
	original, paragraph := filepath.Join(t.scratch, "control"), binaryParagraph(published)
	paragraph.Set("Architecture", "all")
	head := control.New("Source", p.name, "Maintainer", published.Get("Maintainer"))
	if err := os.WriteFile(original, []byte(head.String()+"\n"+paragraph.String()), 0o644); err != nil {
		return now, err
	}
	before, err := generate(original)
	if err != nil {
		return now, err
	}
	fields := published
	for _, name := range slices.Concat(before.Names(), now.Names()) {
		if name == "Version" || name == "Architecture" || !slices.Equal(meaning(before, name), meaning(now, name)) {
			fields.Set(name, now.Get(name))
		}
	}
	if source, _, _ := strings.Cut(published.Get("Source"), " "); p.isUpload() || source != p.name && source != "" {
		fields.Set("Source", p.name+" ("+binNMU.ReplaceAllString(p.version, "")+")")
	}
	return fields, nil
}

func meaning(fields control.Paragraph, name string) []string {
	if slices.Contains(relationFields, name) {
		return slices.Sorted(strings.SplitSeq(fields.Get(name), ", "))
	}
	return []string{fields.Get(name)}
}
