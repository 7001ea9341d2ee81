package toolpkg

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"mofedeb/internal/buildinfo"
	dep5 "mofedeb/internal/debian/copyright"
	"mofedeb/internal/debian/debiandoc"
)

// DocumentSource writes debian/changelog and debian/copyright in a copy of mofedeb's source and its modules.
// The date is that of CHANGELOG.md.
func DocumentSource(dir string) error {
	var survey dep5.Survey
	tree := os.DirFS(dir)
	err := fs.WalkDir(tree, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		file, err := tree.Open(name)
		if err != nil {
			return err
		}
		defer file.Close()
		return survey.Add(name, file)
	})
	if err != nil {
		return err
	}
	news, err := fs.Stat(tree, "CHANGELOG.md")
	if err != nil {
		return err
	}
	return errors.Join(
		os.WriteFile(filepath.Join(dir, "debian/changelog"), changelogOf(buildinfo.Version, news.ModTime()), 0o644),
		os.WriteFile(filepath.Join(dir, "debian/copyright"), survey.Text("mofedeb", "The mofedeb authors"), 0o644))
}

func changelogOf(version string, date time.Time) []byte {
	return debiandoc.Package{Name: "mofedeb", Version: version, Maintainer: buildinfo.Maintainer, Time: date, Change: "Release " + buildinfo.Version + "."}.Changelog()
}
