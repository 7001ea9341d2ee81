package prebuilt

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"mofedeb/aptrepo"
	"mofedeb/internal/debian/control"
	"mofedeb/internal/driver/dkms"
)

// builtFrom is the control field that tells two builds for one kernel apart.
const builtFrom = "Mofedeb-Built-From"

// plan is the package to make, as far as it is known before the compile.
type plan struct {
	name, version string
	// sources are the DKMS packages to compile, the driver first.
	sources []source
	driver  dkms.Module
	// inputs is the value of builtFrom.
	inputs string
	// present means that the repository holds this very package.
	present bool
}

type source struct {
	aptrepo.Package
	fields control.Paragraph
}

func (s source) name() string { return s.fields.Get("Package") }

func (p plan) sourceNames() (names []string) {
	for _, s := range p.sources {
		names = append(names, s.name())
	}
	return names
}

func makePlan(packages []aptrepo.Package, kernel string, with []string, signer string) (plan, error) {
	p := plan{name: dkms.Prebuilt + "-" + strings.ReplaceAll(strings.ToLower(kernel), "_", "-")}
	var others, earlier []source
	for _, pkg := range packages {
		fields, err := control.ParseOne(pkg.Control)
		if err != nil {
			return plan{}, err
		}
		s := source{pkg, fields}
		if module, ok := dkms.CoreModule(pkg.Files); ok {
			p.sources, p.driver = []source{s}, module
		} else if s.name() == p.name {
			earlier = append(earlier, s)
		} else if slices.ContainsFunc(pkg.Files, func(file string) bool { return dkms.IsConf("/" + strings.TrimPrefix(file, "/")) }) {
			others = append(others, s)
		}
	}
	if p.sources == nil {
		return plan{}, errors.New("it has no DKMS package of the kernel driver; build it again without excluding that one")
	}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(with))) {
		i := slices.IndexFunc(others, func(s source) bool { return s.name() == name })
		if i >= 0 {
			p.sources = append(p.sources, others[i])
		} else if name != p.sources[0].name() {
			return plan{}, fmt.Errorf("it has no DKMS package %s; --with takes any of %v", name, plan{sources: others}.sourceNames())
		}
	}

	p.inputs = strings.Join(p.sourceNames(), ", ") + "; " + signer
	p.version = p.sources[0].fields.Get("Version")
	if len(earlier) == 0 {
		return p, nil
	}
	last := slices.MaxFunc(earlier, func(a, b source) int {
		return control.CompareVersions(a.fields.Get("Version"), b.fields.Get("Version"))
	})
	if last.fields.Get(builtFrom) == p.inputs {
		p.version, p.present = last.fields.Get("Version"), true
		return p, nil
	}
	// A published file never changes, so other inputs make a later version.
	var rebuilds int
	_, _ = fmt.Sscanf(strings.TrimPrefix(last.fields.Get("Version"), p.version), "+b%d", &rebuilds) // the first build has no number
	p.version += fmt.Sprintf("+b%d", rebuilds+1)
	return p, nil
}
