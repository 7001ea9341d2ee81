package trial

import (
	"context"
	"path"
	"slices"

	"mofedeb/internal/debian/fspath"
	"mofedeb/internal/progress"
	"mofedeb/recipes"
	"mofedeb/repack"
	"mofedeb/resolver"
)

// A member is one package of a release: its plan, and the files that it really has, with /usr merged.
type member struct {
	repack.PackagePlan
	files []resolver.File
	// moved gives the vendor's path of each file that has another now.
	moved map[string]string
}

type members []*member

func readMembers(ctx context.Context, release Release, report *progress.Reporter) (members, error) {
	var debs []string
	for _, p := range release.Packages {
		debs = append(debs, p.Path)
	}
	inventory, err := repack.Describe(ctx, debs, report.Advance)
	if err != nil {
		return nil, err
	}
	files := map[string][]resolver.File{}
	for _, p := range inventory.Untouched() {
		for i := range p.Files {
			p.Files[i].Path = fspath.Fold(p.Files[i].Path)
		}
		files[p.Name()] = p.Files
	}
	all := planned(release)
	for _, m := range all {
		m.files = files[m.Name]
	}
	return all, nil
}

// planned returns a release's members without their files.
func planned(release Release) (all members) {
	for _, plan := range release.Plans {
		m := &member{PackagePlan: plan, moved: map[string]string{}}
		for _, file := range plan.Files {
			if from, to := fspath.Fold(file.From), fspath.Fold(file.Path); file.From != "" && from != to {
				m.moved[to] = from
			}
		}
		all = append(all, m)
	}
	return all
}

func (m *member) userSpace() bool { return m.Kind == recipes.User || m.Kind == recipes.UserMeta }

// origin returns where the vendor's package has one of our files.
func (m *member) origin(file string) string {
	if from, ok := m.moved[file]; ok {
		return from
	}
	return file
}

func (all members) where(wanted func(*member) bool) members {
	return slices.DeleteFunc(slices.Clone(all), func(m *member) bool { return !wanted(m) })
}

func (all members) named(names []string) members {
	return all.where(func(m *member) bool { return slices.Contains(names, m.Name) })
}

func (all members) names() (names []string) {
	for _, m := range all {
		names = append(names, m.Name)
	}
	return names
}

// external lists the libraries that the administrator brings, such as CUDA's.
func (all members) external() (sonames []string) {
	for _, m := range all {
		sonames = append(sonames, m.External...)
	}
	return sonames
}

// owner names the package that has a path, or else the nearest directory above it.
func (all members) owner(file string) string {
	for ; file != "/"; file = path.Dir(file) {
		has := all.where(func(m *member) bool {
			return slices.ContainsFunc(m.files, func(f resolver.File) bool { return f.Path == file })
		})
		if len(has) == 1 {
			return has[0].Name
		} else if len(has) > 1 {
			break
		}
	}
	return "a package's script"
}
