package bundle

import (
	"context"
	"errors"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"mofedeb/internal/bundle/unpack"
	"mofedeb/internal/bundle/upstream"
)

func (r *reader) readArchive(ctx context.Context, file string) error {
	info, err := os.Stat(file)
	if err != nil {
		return err
	}
	return r.descend(ctx, file, &unpack.Unpacker{Limits: unpack.DefaultLimits().For(info.Size())})
}

func (r *reader) descend(ctx context.Context, file string, unpacker *unpack.Unpacker) (err error) {
	if unpacker.Dir, err = r.workDir(ctx); err != nil {
		return err
	}
	single, err := identify(file)
	isDeb := err == nil
	if isDeb && !isDOCAHost(single.Name) {
		return r.refuse("is the single package "+single.Name+", not a bundle", "put it in a directory and give the directory")
	}
	if isDeb {
		r.Distribution = upstream.FindDistribution(single.Version)
		r.container = "doca-host_" + single.Version
	}
	r.opts.Progress.Step("Unpacking %s", path.Base(r.Origin))
	tree, err := unpacker.Archive(ctx, file)
	if err != nil {
		return err
	}
	return r.readTree(ctx, tree, unpacker, "")
}

func isDOCAHost(name string) bool { return strings.HasPrefix(name, "doca-host") }

// readTree reads the bundle in a tree, or in the one archive that the tree wraps. dir is where the tree lies, if it is a real directory.
func (r *reader) readTree(ctx context.Context, tree unpack.Tree, unpacker *unpack.Unpacker, dir string) error {
	l, err := survey(tree)
	if err != nil {
		return err
	}
	if tops := l.named(".mlnx", "mlnx"); len(tops) > 1 && path.Dir(tops[0]) != path.Dir(tops[len(tops)-1]) {
		return r.refuseSeveral(path.Dir(tops[0]), path.Dir(tops[len(tops)-1]))
	}
	if r.Distribution == "" {
		r.Distribution = l.distribution()
	}
	debs, sources := l.ofKind(unpack.Deb), l.sourceTarballs(dir)
	if len(debs) == 1 {
		if only, err := identify(tree[debs[0]].Path); err == nil && isDOCAHost(only.Name) {
			return r.descend(ctx, tree[debs[0]].Path, unpacker)
		}
	}
	if len(debs) == 0 {
		archives := slices.DeleteFunc(tree.Names(), func(name string) bool { return !l.kinds[name].IsArchive() })
		switch {
		case len(sources) > 0:
			return r.readSources(l, sources)
		case len(l.ofKind(unpack.RPM)) > 0 || slices.ContainsFunc(tree.Names(), func(name string) bool { return strings.HasSuffix(name, ".rpm") }):
			return r.refuse("holds RPM packages, so it is for another distribution", getDebianForm)
		case len(l.repositories()) > 0: // the files that it lacks are named below
		case len(archives) == 1 && l.marker("mlnx") == "":
			return r.descend(ctx, tree[archives[0]].Path, unpacker)
		default:
			return r.refuse("holds no Debian packages", "give one MLNX_OFED or DOCA-Host bundle for Debian, or a directory of .deb files")
		}
	}
	if r.untilDistribution {
		return errDistributionKnown
	}
	return r.readPackages(ctx, l, dir)
}

func (r *reader) refuseSeveral(one, other string) error {
	return r.refuse("holds more than one bundle ("+one+" and "+other+")", "give the directory of one")
}

func (r *reader) readPackages(ctx context.Context, l *layout, dir string) error {
	repositories := l.repositories()
	if len(repositories) > 1 {
		return r.refuseSeveral(repositories[0], repositories[1])
	}
	evidence := evidence{version: l.marker("mlnx"), architecture: upstream.DebianArchitecture(l.marker("arch")), names: append([]string{r.container}, l.tree.Names()...)}
	if len(repositories) == 1 {
		files := localRepository{layout: l, dir: repositories[0], onDisk: dir}
		release, err := r.readRelease(ctx, files)
		if err == nil {
			return r.readIndexed(ctx, files, release, evidence)
		} else if !errors.Is(err, errUnsigned) {
			return err
		}
	}
	if err := r.acceptUnsigned(); err != nil {
		return err
	}
	return r.readLoose(ctx, l, evidence)
}

func (r *reader) readSources(l *layout, sources []string) error {
	if err := r.acceptUnsigned(); err != nil {
		return err
	}
	var bases []string
	for _, name := range sources {
		base := filepath.Base(l.tree[name].Path)
		bases = append(bases, base)
		if project, _, _ := strings.Cut(base, "_"); !r.excludes(project) {
			r.Sources = append(r.Sources, l.tree[name].Path)
		}
	}
	r.Distribution = ""
	var buildID []byte
	if names := l.named("build_id"); len(names) > 0 {
		buildID, _ = l.read(names[0], 1<<20) // anything unreadable names no release
	}
	heading, _, _ := strings.Cut(strings.TrimSpace(string(buildID)), "\n")
	r.Version, r.Series = sourceVersion(append(sources, r.container), heading, bases)
	r.Architecture = r.wantedArchitecture()
	return nil
}
