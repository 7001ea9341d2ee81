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
	removeConffile stepKind = iota
	moveConffile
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

func (s steps) writeScripts() {
	for p, own := range s {
		for _, one := range slices.SortedFunc(maps.Keys(own), func(a, b step) int {
			return cmp.Or(cmp.Compare(a.kind, b.kind), cmp.Compare(a.path, b.path), cmp.Compare(a.other, b.other))
		}) {
			p.scripts.Add(one.scripts(own[one]))
		}
	}
}

func (s step) scripts(others []*predecessor) maintscript.Set {
	path, other := maintscript.Quote(s.path), maintscript.Quote(s.other)
	if s.kind == removeConffile || s.kind == moveConffile {
		action := "rm_conffile " + path
		if s.kind == moveConffile {
			action = "mv_conffile " + path + " " + other
		}
		call := []string{"dpkg-maintscript-helper " + action + ` -- "$@"`}
		return maintscript.Set{Preinst: call, Postinst: call, Postrm: call}
	}
	// dpkg-maintscript-helper's own switches know no downgrade, and fail on a directory that packages share.
	var upgrades, packages []string
	for _, old := range others {
		upgrades = append(upgrades, maintscript.Quote("upgrade "+old.version))
		packages = append(packages, maintscript.Quote(old.name+"="+old.version))
	}
	once := func(words []string, between string) string {
		return strings.Join(slices.Compact(slices.Sorted(slices.Values(words))), between)
	}
	fill := strings.NewReplacer("@PATH@", path, "@TARGET@", other, "@UPGRADES@", once(upgrades, " | "),
		"@INSTALLED@", `dpkg-query -W | tr '\t' = | grep -qxF -e `+once(packages, " -e "))
	name := map[stepKind]string{becomeLink: "become-link", leaveLink: "leave-link", returnToLink: "return-to-link", makeLink: "make-link"}[s.kind]
	snippet := func(script string) []string {
		text, err := shell.ReadFile("sh/" + name + "." + script)
		if err != nil {
			return nil // this step has no part in that script
		}
		return []string{fill.Replace(string(text))}
	}
	return maintscript.Set{Preinst: snippet("preinst"), Postinst: snippet("postinst"), Prerm: snippet("prerm"), Postrm: snippet("postrm")}
}
