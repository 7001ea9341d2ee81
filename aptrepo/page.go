package aptrepo

import (
	"bytes"
	"cmp"
	_ "embed"
	"html/template"
	"slices"
	"strings"

	"mofedeb/aptrepo/internal/repostore"
)

//go:embed page.html
var pageTemplate string

type pageData struct {
	*repostore.Catalog
	// GuessedURL is set when the page should replace it with the address that it was loaded from.
	GuessedURL  string
	InstallLine string
	Suites      []pageSuite
	Offered     []pageRelease
}

type pageSuite struct {
	Name, Instructions string
	Series             []string
}

type pageRelease struct {
	Release
	*repostore.Record
	Packages    []repostore.Package // the record's, and the keyring
	Suggestions []Suggestion
	Hints       []Hint
	Trial       *storedTrial
	// Newest marks the release that apt installs from its suite.
	Newest bool
}

func (c *change) page(base string) ([]byte, error) {
	data := pageData{Catalog: c.next, InstallLine: installLine(base, c.next.Keyring)}
	if c.next.Settings.URL == "" {
		data.GuessedURL = base
	}
	for _, dist := range distributions(c.next) {
		if dist.name == dist.suite {
			data.Suites = append(data.Suites, pageSuite{Name: dist.name, Instructions: instructions(base, dist.name, c.next.Keyring.Public)})
		} else if len(dist.offered) > 0 {
			suite := &data.Suites[slices.IndexFunc(data.Suites, func(s pageSuite) bool { return s.Name == dist.suite })]
			suite.Series = append(suite.Series, dist.name)
		}
	}
	// releases has the order of newestFirst.
	entries, seen := newestFirst(c.next.Releases), map[[2]string]bool{}
	for i, release := range releases(c.next) {
		if release.State != Offered {
			continue
		}
		record, err := c.record(entries[i])
		if err != nil {
			return nil, err
		}
		target := [2]string{release.Suite, release.Architecture}
		shown := pageRelease{Release: release, Record: record, Packages: offering(c.next, record), Trial: trialOf(record), Newest: !seen[target]}
		var names []string
		for _, p := range record.Packages {
			names = append(names, p.Name)
		}
		uncompilable := slices.ContainsFunc(record.Packages, func(p repostore.Package) bool { return p.Control.Get("Mofedeb-Uncompilable") != "" })
		shown.Suggestions = slices.DeleteFunc(Suggest(names), func(s Suggestion) bool { return s.Driver && uncompilable })
		if env := slices.Index(names, "mofed-env"); shown.Newest && env >= 0 {
			lists, err := c.tx.Reader().FileLists(record)
			if err != nil {
				return nil, err
			}
			shown.Hints = Hints(names, PrefixIn(lists.Paths[record.Packages[env].File.SHA256]))
		}
		data.Offered = append(data.Offered, shown)
		seen[target] = true
	}
	page, err := template.New("").Funcs(template.FuncMap{"summary": summary, "licence": licence, "spaced": spaced}).Parse(pageTemplate)
	if err != nil {
		return nil, err
	}
	var out bytes.Buffer
	err = page.Execute(&out, data)
	return out.Bytes(), err
}

func summary(p repostore.Package) string {
	line, _, _ := strings.Cut(p.Control.Get("Description"), "\n")
	return line
}

func licence(p repostore.Package) string {
	if p.Licence == "none" { // what older records say of a metapackage
		return "not recorded (a metapackage)"
	}
	return cmp.Or(p.Licence, "unknown")
}

// spaced splits a fingerprint into the groups of four that gpg prints.
func spaced(fingerprint string) []string {
	var groups []string
	for group := range slices.Chunk([]byte(fingerprint), 4) {
		groups = append(groups, string(group))
	}
	return groups
}
