package prebuilt

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"mofedeb/aptrepo"
	"mofedeb/internal/debian/control"
	"mofedeb/internal/driver/dkms"
	"mofedeb/resolver"
)

// builtFrom is the control field that tells two builds of one package apart.
const builtFrom = "Mofedeb-Built-From"

// backportedField marks the modules of a kernel from backports. The kernel's name
// does not show that, and the mirror drops old kernels.
const backportedField = "Mofedeb-Backported"

// A member is a package of the repository.
type member struct{ aptrepo.Package }

func (m member) version() string { return m.Control.Get("Version") }
func (m member) recipe() recipe  { return parseRecipe(m.Control.Get(builtFrom)) }

// kernel is empty unless the package holds prebuilt modules.
func (m member) kernel() string {
	if m.Control.Get(builtFrom) == "" || m.Control.Get("Provides") == "" {
		return ""
	}
	return strings.TrimPrefix(m.Name(), dkms.Prebuilt+"-")
}

// A release is a published build, with its packages by name, each name's highest version first.
type release struct {
	build   aptrepo.Build
	members []member
	// older holds the packages of earlier builds, the newest build first.
	older []member
}

func chooseRelease(ctx context.Context, o Options) (*release, error) {
	repository, err := aptrepo.Open(ctx, o.Dir, o.Repository)
	if err != nil {
		return nil, err
	}
	defer repository.Close()
	offers, err := repository.Offers(aptrepo.Selection{Suite: o.Debian.Suite, Architecture: Architecture, Release: o.Release})
	if err != nil {
		return nil, err
	}
	return readRelease(repository, offers[0].Build)
}

func readRelease(repository *aptrepo.Repository, build aptrepo.Build) (*release, error) {
	all, err := repository.Select(aptrepo.Selection{Suite: build.Suite, Architecture: build.Architecture})
	if err != nil {
		return nil, err
	}
	at := slices.IndexFunc(all, func(r aptrepo.Release) bool { return r.Build == build && r.State == aptrepo.Offered })
	if at < 0 {
		return nil, fmt.Errorf("%s is no longer offered; run this again for the release that is", build)
	}
	r := &release{build: build}
	if r.members, err = readMembers(repository, build); err != nil {
		return nil, err
	}
	for _, earlier := range all[at+1:] {
		// Nodes keep the modules of a superseded build until a later build has its own.
		replaced := slices.ContainsFunc(r.older, func(m member) bool { return m.kernel() != "" })
		if earlier.State == aptrepo.Offered || earlier.State == aptrepo.Superseded && !replaced {
			members, err := readMembers(repository, earlier.Build)
			if err != nil {
				return nil, err
			}
			r.older = append(r.older, members...)
		}
	}
	return r, nil
}

func readMembers(repository *aptrepo.Repository, build aptrepo.Build) ([]member, error) {
	packages, err := repository.Packages(build)
	return asMembers(packages), err
}

func asMembers(packages []aptrepo.Package) (members []member) {
	for _, pkg := range packages {
		members = append(members, member{pkg})
	}
	return members
}

func (r *release) newest(name string) (member, bool) {
	at := slices.IndexFunc(r.members, func(m member) bool { return m.Name() == name })
	if at < 0 {
		return member{}, false
	}
	return r.members[at], true
}

// driver returns the DKMS package of the kernel driver.
func (r *release) driver() (member, dkms.Module, bool) {
	for _, m := range r.members {
		if module, found := dkms.CoreModule(m.Files); found {
			return m, module, true
		}
	}
	return member{}, dkms.Module{}, false
}

// versionFor returns the version of the package that is built from inputs, and whether that very package is published.
func (r *release) versionFor(name, inputs string) (version string, present bool) {
	driver, _, _ := r.driver()
	last, found := r.newest(name)
	switch {
	case !found || r.carried(last):
		return driver.version(), false
	case last.Control.Get(builtFrom) == inputs:
		return last.version(), true
	}
	// A published file never changes, so different inputs need a higher version.
	var rebuilds int
	_, _ = fmt.Sscanf(strings.TrimPrefix(last.version(), driver.version()), "+b%d", &rebuilds) // the first build has no number
	return fmt.Sprintf("%s+b%d", driver.version(), rebuilds+1), false
}

// inUse returns the modules that the nodes of a flavour have last been given.
func (r *release) inUse(f flavour) (member, bool) {
	for _, members := range [][]member{r.members, r.older} {
		var last member
		for _, m := range members {
			if f.includes(m.kernel(), m.Control.Get(backportedField) != "") && (last.Name() == "" || control.CompareVersions(m.kernel(), last.kernel()) > 0) {
				last = m
			}
		}
		if last.Name() != "" {
			return last, true
		}
	}
	return member{}, false
}

// loss returns the modules that nodes have now, and the flags that those were made with and a plan lacks.
func (r *release) loss(suite *resolver.Suite, p plan) (modules string, lost []string) {
	before, found := r.newest(p.name)
	if f, known := flavourOf(suite, p.kernel); !found && known {
		before, found = r.inUse(f)
	}
	if !found {
		return "", nil
	}
	for _, source := range before.recipe().sources {
		// A later driver may have absorbed it.
		_, exists := r.newest(source.Name)
		if (exists || suite.Has(source.Name)) && !slices.Contains(p.sourceNames(), source.Name) {
			lost = append(lost, "--with "+source.Name)
		}
	}
	if before.recipe().signed() && !p.recipe.signed() {
		lost = append(lost, "--sign-key")
	}
	return before.Name(), lost
}
