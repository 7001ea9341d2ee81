package repack

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"mofedeb/internal/debian/control"
	"mofedeb/internal/testkit/debtest"
)

// randomPackage is a vendor's package of version 1.0-1.
type randomPackage struct {
	name, provides string
	depends        control.Alternatives
	opposes        control.Relation // by Conflicts or Breaks
}

type randomBundle []randomPackage

// meant returns the bundle's packages that have a name, or else those that provide it.
func (b randomBundle) meant(name string) randomBundle {
	if i := slices.IndexFunc(b, func(p randomPackage) bool { return p.name == name }); i >= 0 {
		return b[i : i+1]
	}
	return slices.DeleteFunc(slices.Clone(b), func(p randomPackage) bool { return p.provides != name })
}

// meets reports whether a relation means the package, by its name or the one that it provides.
func (p randomPackage) meets(r control.Relation) bool {
	return p.name == r.Name && r.Allows("1.0-1") || p.provides == r.Name && r.Operator == ""
}

// exists reports whether the bundle has what a relation asks for, or else Debian.
func (b randomBundle) exists(r control.Relation) bool {
	if meant := b.meant(r.Name); len(meant) > 0 {
		return slices.ContainsFunc(meant, func(p randomPackage) bool { return p.meets(r) })
	}
	return r.Name == "rdma-core" || r.Name == "zlib1g" && r.Allows("2.0") || r.Name == "libold1" && r.Operator == ""
}

// works judges a set of installed packages by the vendor's relations, with no help from the planner or the solver.
func (b randomBundle) works(installed randomBundle) bool {
	return !slices.ContainsFunc(installed, func(p randomPackage) bool {
		boundsCount := slices.ContainsFunc(p.depends, b.exists)
		met := func(r control.Relation) bool {
			return len(b.meant(r.Name)) == 0 && b.exists(r) || slices.ContainsFunc(b.meant(r.Name), func(other randomPackage) bool {
				present := len(installed.meant(other.name)) > 0 || other.name == "driver"
				return other.name == p.name || present && (other.meets(r) || !boundsCount)
			})
		}
		opposed := func(other randomPackage) bool {
			return other.name != p.name && other.name == p.opposes.Name && other.meets(p.opposes)
		}
		return !slices.ContainsFunc(p.depends, met) || slices.ContainsFunc(installed, opposed)
	})
}

// installable names the packages of any subset that works.
func (b randomBundle) installable() (names []string) {
	for bits := range 1 << len(b) {
		var subset randomBundle
		for i, p := range b {
			if bits>>i&1 == 1 {
				subset = append(subset, p)
			}
		}
		if b.works(subset) {
			names = append(names, mapped(subset, func(p randomPackage) string { return p.name })...)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// Whatever relations and files a bundle has, the result passes the proof,
// and holds just the packages that the vendor's relations let one install.
func TestRandomBundlesComeOutSafe(test *testing.T) {
	clashing := strings.Fields("/sbin/foo /etc/foo/foo.conf /lib/T/libfoo.so.1 /usr/lib/libz.so.1 /usr/lib/systemd/system/foo.service /usr/share/foo/table /usr/sbin/groupadd /usr/lib/T/libefa.so.1")
	for seed := range uint64(40) {
		test.Run(fmt.Sprint(seed), func(test *testing.T) {
			t, random := newFixture(test), rand.New(rand.NewPCG(seed, 7))
			t.recipes = "{match: [driver], reason: r, kind: kernel}"
			pick := func(words string) string { return strings.Fields(words)[random.IntN(len(strings.Fields(words)))] }
			relation := func() control.Relation {
				r := control.Relation{Name: pick("foo libfoo1 plugins rdma-core driver aa bb zlib1g libold1 absent absent absent")}
				if random.IntN(2) == 0 {
					r.Operator, r.Version = pick("<< <= = >= >>"), pick("0.5 1.0-1 1.0-1 2.0 3")
				}
				return r
			}
			file := func() string { return clashing[(len(t.debs)+int(seed))%len(clashing)] }
			var bundle randomBundle
			for _, name := range strings.Fields("aa bb driver foo libfoo1 plugins") {
				p := randomPackage{name, pick("libold1 zlib1g cron virtual"), control.Alternatives{relation(), relation()}[:1+random.IntN(2)], relation()}
				if name == "driver" {
					p.depends = control.Alternatives{{Name: "rdma-core"}}
				}
				bundle = append(bundle, p)
				t.vendor(fmt.Sprintf("%s\n%s: %s\nRecommends: %s\n%s: %s\nReplaces: %s\nProvides: %s",
					name, pick("Depends Pre-Depends"), p.depends, relation(), pick("Conflicts Breaks"), p.opposes, relation(), p.provides), debtest.Text(file(), "data"))
			}
			t.vendor("rdma-core", debtest.Text(file(), "data"))
			t.vendor("cc-user-only\nDepends: " + relation().String() + ", rdma-core")
			t.repack()
			var survivors []string
			for _, p := range t.plan.Packages {
				if p.Vendor != nil {
					survivors = append(survivors, p.Vendor.Name)
				}
			}
			want := slices.Sorted(slices.Values(append(bundle.installable(), "cc-user-only")))
			t.equal(fmt.Sprintf("survivors of %v; left out:\n%s", bundle, t.leftOut()), strings.Join(survivors, " "), strings.Join(want, " "))
		})
	}
}
