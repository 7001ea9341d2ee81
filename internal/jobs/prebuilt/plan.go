package prebuilt

import (
	"fmt"
	"slices"
	"strings"

	"mofedeb/aptrepo"
	"mofedeb/internal/debian/control"
	"mofedeb/internal/driver/dkms"
)

// plan is the package of modules to make, as far as it is known before the compile.
type plan struct {
	kernel, name string
	backported   bool // of the kernel
	// sources are the DKMS packages to compile, the driver first.
	sources []source
	// pins, each NAME=VERSION, are packages of which apt must not take the newest.
	pins   []string
	driver dkms.Module
	recipe recipe
}

// A source is a DKMS package. For a package from Debian, only the control fields are set.
type source struct{ member }

func (s source) fromDebian() bool { return s.Path == "" }

func (p plan) sourceNames() (names []string) {
	for _, s := range p.sources {
		names = append(names, s.Name())
	}
	return names
}

func (p plan) needsBackports() bool {
	return p.backported || slices.ContainsFunc(p.sources, func(s source) bool { return s.fromDebian() && isBackport(s.version()) })
}

// A recipe is what a package of modules is built from, beside its release and its kernel.
type recipe struct {
	// sources have a version if they are Debian's.
	sources []control.Relation
	signer  string
}

func (r recipe) String() string {
	var sources []string
	for _, source := range r.sources {
		sources = append(sources, source.String())
	}
	return strings.Join(sources, ", ") + "; " + r.signer
}

func parseRecipe(text string) recipe {
	sources, signer, _ := strings.Cut(text, "; ")
	relations, _ := control.ParseRelations(sources) // what does not parse covers nothing
	return recipe{slices.Concat(relations...), signer}
}

func (r recipe) signed() bool { return r.signer != unsigned }

// covers reports whether r gives all that other asks for.
func (r recipe) covers(other recipe) bool {
	return (!other.signed() || r.signer == other.signer) &&
		!slices.ContainsFunc(other.sources, func(source control.Relation) bool { return !slices.Contains(r.sources, source) })
}

func packageName(kernelOrFlavour string) string {
	return dkms.Prebuilt + "-" + strings.ReplaceAll(strings.ToLower(kernelOrFlavour), "_", "-")
}

func (j *job) plan(kernel string) (plan, error) {
	driver, module, found := j.release.driver()
	if !found {
		return plan{}, fmt.Errorf("%s has no DKMS package of the kernel driver; build it again without excluding that one", j.release.build)
	}
	p := plan{kernel: kernel, name: packageName(kernel), sources: []source{{driver}}, driver: module, recipe: recipe{signer: j.signer}}
	var err error
	if err = CheckWith(j.With); err == nil {
		j.suite, p.pins, err = pin(j.suite, j.With)
	}
	if err != nil {
		return plan{}, fmt.Errorf("--with: %w", err)
	}
	p.backported = isBackportedKernel(j.suite, kernel)
	for _, item := range slices.Compact(slices.Sorted(slices.Values(j.With))) {
		if item == driver.Name() {
			continue
		}
		s, err := j.findSource(item, p.backported)
		if err != nil {
			return plan{}, err
		}
		p.sources = append(p.sources, s)
	}
	for _, s := range p.sources {
		relation := control.Relation{Name: s.Name()}
		if s.fromDebian() {
			relation.Operator, relation.Version = "=", s.version()
		}
		p.recipe.sources = append(p.recipe.sources, relation)
	}
	return p, nil
}

// findSource takes NAME or NAME=VERSION. The suite is already pinned to that version.
func (j *job) findSource(item string, backported bool) (source, error) {
	name, _, pinned := strings.Cut(item, "=")
	var choices []string
	for _, m := range j.release.members {
		_, isDriver := dkms.CoreModule(m.Files)
		if isDriver || !slices.ContainsFunc(m.Files, func(file string) bool { return dkms.IsConf("/" + strings.TrimPrefix(file, "/")) }) {
			continue
		} else if m.Name() == name && pinned {
			_, err := pickVersion(item, []string{m.version()})
			return source{m}, err
		} else if m.Name() == name {
			return source{m}, nil
		}
		choices = append(choices, m.Name())
	}
	if found, _ := choose(j.suite, name, backported); found.Name == name && slices.Contains(namesIn(found.Depends), "dkms") {
		return source{member{aptrepo.Package{Control: control.New("Package", name, "Version", found.Version, "Depends", found.Depends, "Provides", found.Provides)}}}, nil
	}
	return source{}, fmt.Errorf("there is no DKMS package %s; --with takes one of Debian's or an --apt-source's, such as nvidia-kernel-dkms, or of %s, which has %v",
		name, j.release.build, choices)
}
