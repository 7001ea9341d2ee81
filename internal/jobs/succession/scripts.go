package succession

import (
	"cmp"
	"embed"
	"maps"
	"slices"
	"strings"

	"mofedeb/internal/debian/maintscript"
)

//go:embed sh
var shell embed.FS

// A step is something that a package's scripts do to one path, on the way from or to certain versions.
type step struct {
	kind        stepKind
	path, other string
}

type stepKind int

// Conffiles come first: they may be all that keeps a directory from becoming a link.
const (
	retireConffile stepKind = iota // to the other path, if there is one
	becomeLink
	leaveLink
	returnToLink
	makeLink
)

// steps holds each package's steps, with the published packages that call for them.
type steps map[*successor]map[step][]*predecessor

func (s steps) add(p *successor, one step, old *predecessor) {
	if s[p] == nil {
		s[p] = map[step][]*predecessor{}
	}
	s[p][one] = append(s[p][one], old)
}

// addScripts puts each package's steps before the scripts that the planner gave it.
func (s steps) addScripts() {
	for p, own := range s {
		var scripts maintscript.Set
		for _, one := range slices.SortedFunc(maps.Keys(own), func(a, b step) int {
			return cmp.Or(cmp.Compare(a.kind, b.kind), cmp.Compare(a.path, b.path), cmp.Compare(a.other, b.other))
		}) {
			scripts.Add(one.scripts(own[one]))
		}
		scripts.Add(p.Scripts)
		p.Scripts = scripts
	}
}

// scripts fills in the step's snippets. They do not call dpkg-maintscript-helper, which puts a
// path into a sed program unquoted, knows no downgrade, and fails on a directory that packages share.
func (s step) scripts(others []*predecessor) maintscript.Set {
	var upgrades, packages []string
	for _, old := range others {
		upgrades = append(upgrades, maintscript.Quote("upgrade "+old.version))
		packages = append(packages, maintscript.Quote(old.name+"="+old.version))
	}
	once := func(words []string, between string) string {
		return strings.Join(slices.Compact(slices.Sorted(slices.Values(words))), between)
	}
	fill := strings.NewReplacer("@PATH@", maintscript.Quote(s.path), "@TARGET@", maintscript.Quote(s.other), "@UPGRADES@", once(upgrades, " | "),
		"@INSTALLED@", `dpkg-query -W | tr '\t' = | grep -qxF -e `+once(packages, " -e "))
	name := map[stepKind]string{retireConffile: "retire-conffile", becomeLink: "become-link", leaveLink: "leave-link", returnToLink: "return-to-link", makeLink: "make-link"}[s.kind]
	snippet := func(script string) []string {
		text, err := shell.ReadFile("sh/" + name + "." + script)
		if err != nil {
			return nil // this step has no part in that script
		}
		return []string{fill.Replace(string(text))}
	}
	return maintscript.Set{Preinst: snippet("preinst"), Postinst: snippet("postinst"), Prerm: snippet("prerm"), Postrm: snippet("postrm")}
}
