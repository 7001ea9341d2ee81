package prebuilt

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"time"

	"mofedeb/aptrepo"
	"mofedeb/internal/debian/deb"
	"mofedeb/internal/debian/debiandoc"
	"mofedeb/internal/jobs/manifest"
)

// lacking returns the packages of a plan that the release does not have yet. files are the compiled ones.
func (j *job) lacking(p plan, files []deb.File) (result Result, drafts []draft, err error) {
	version, present := j.release.versionFor(p.name, p.recipe.String())
	result = Result{Kernel: p.kernel, Package: p.name, Version: version, Signed: p.recipe.signed(), Added: !present}
	modules, _ := j.release.newest(p.name)
	if !present {
		if modules.Control, err = j.describe(p, version); err != nil {
			return result, nil, err
		}
		drafts = append(drafts, modulesDraft(p, modules.Control, files))
	}
	if meta, leads := j.release.metapackageFor(j.suite, p.kernel, modules.Control); leads {
		result.Metapackage = meta.name()
		if version, present := j.release.versionFor(meta.name(), meta.inputs()); !present {
			drafts = append(drafts, draft{deb.Spec{Control: meta.fields(version)}, debiandoc.Package{Licence: manifest.OwnLicence().Name}, true})
		}
	}
	return result, drafts, nil
}

// publish proves and adds what is lacking. It reads the release again, since another run may have added to it meanwhile.
func (j *job) publish(ctx context.Context, p plan, files []deb.File, work string) (_ Result, err error) {
	repository, err := aptrepo.Open(ctx, j.Dir, j.Repository)
	if err != nil {
		return Result{}, err
	}
	defer func() { err = errors.Join(err, repository.Close()) }()
	if j.release, err = readRelease(repository, j.release.build); err != nil {
		return Result{}, err
	}
	result, drafts, err := j.lacking(p, files)
	if err != nil || len(drafts) == 0 {
		return result, err
	} else if result.Added && files == nil {
		return Result{}, errors.New("another run has just published other modules for this kernel; run this one again")
	}
	var packages []aptrepo.Package
	for _, d := range drafts {
		pkg, err := j.write(d, work)
		if err != nil {
			return Result{}, err
		}
		packages = append(packages, pkg)
	}
	if err := j.prove(ctx, repository, packages); err != nil {
		return Result{}, err
	}
	j.Progress.Step("Publishing the packages for %s", p.kernel)
	if err := j.settings.Store(ctx, repository); err != nil {
		return Result{}, err
	}
	return result, repository.Extend(ctx, j.release.build, packages, nil)
}

func (j *job) write(d draft, dir string) (pkg aptrepo.Package, err error) {
	d.Time = cmp.Or(j.Repository.Time, time.Now())
	d.doc.Name, d.doc.Version, d.doc.Maintainer = d.Control.Get("Package"), d.Control.Get("Version"), d.Control.Get("Maintainer")
	d.doc.Time, d.doc.Suite = d.Time, j.Debian.Suite
	d.Files = append(d.Files, d.doc.Files()...)
	pkg = aptrepo.Package{Path: filepath.Join(dir, d.doc.Name+".deb"), Control: d.Fields(), Licence: d.doc.Licence, Redistributable: d.redistributable}
	for _, file := range d.Files {
		pkg.Files = append(pkg.Files, file.Path)
	}
	pkg.Size, pkg.SHA256, err = deb.Save(pkg.Path, d.Spec)
	return pkg, err
}
