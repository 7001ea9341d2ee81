package resolver

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"mofedeb/internal/debian/depsolve"
)

// Kind names a check, and the problems that it finds.
type Kind string

// The checks of a proof.
const (
	Installable Kind = "installable" // each package can be installed
	Coexists    Kind = "coexists"    // also beside ProofOptions.With, and on the node
	Relations   Kind = "relations"   // no relation evicts or stands in for a Debian package
	Paths       Kind = "paths"       // no path is also Debian's
	Overlaps    Kind = "overlaps"    // packages that can be installed together share no file
	Sonames     Kind = "sonames"     // no library takes the place of Debian's in the loader's path
	Libraries   Kind = "libraries"   // every NEEDED library resolves
	Kernel      Kind = "kernel"      // user space does not pull in the kernel driver
	Places      Kind = "places"      // every file is where the closed list allows
	Links       Kind = "links"       // nothing is written through a symbolic link
	Symbols     Kind = "symbols"     // the libraries have the symbol versions that are needed
	LoadOrder   Kind = "load-order"  // no library of Debian's brings Debian's copy of one of ours
)

// ProofOptions says what the packages must be installable beside.
type ProofOptions struct {
	// With names Debian packages. Nil means those of Debian bug #1074466.
	With []string
	// Status is the text of a node's dpkg status file. The proof fails if a package that it lists would have to be removed.
	Status string
}

// Proof is what was checked, and what was found.
type Proof struct {
	Suite        string    `json:"suite"`
	Architecture string    `json:"architecture"`
	Packages     int       `json:"packages"`
	With         []string  `json:"with"`
	Checks       []Check   `json:"checks"`
	Problems     []Problem `json:"problems"`
	Notes        []string  `json:"notes,omitempty"` // limits of the proof, and findings that do not fail it
	// Declared holds each package's Declaration, so that the proof can be repeated from the published files.
	Declared map[string]Declaration `json:"declared,omitempty"`
}

// Declaration holds the fields of a Package that no .deb file records.
type Declaration struct {
	External   []string `json:"external,omitempty"`
	Kernel     bool     `json:"kernel,omitempty"`
	UserSpace  bool     `json:"user_space,omitempty"`
	Exceptions []string `json:"exceptions,omitempty"`
}

// Redeclare copies the Declaration that this proof recorded into a package that was read from its file.
func (p *Proof) Redeclare(pkg *Package) {
	declared := p.Declared[pkg.Name()]
	pkg.External, pkg.Kernel, pkg.UserSpace, pkg.Exceptions = declared.External, declared.Kernel, declared.UserSpace, declared.Exceptions
	// Proofs from before the list of allowed paths existed did not record their recipes' exceptions.
	if !slices.ContainsFunc(p.Checks, func(check Check) bool { return check.Kind == Places }) {
		pkg.Exceptions = []string{"/"}
	}
}

// Check is one kind of check, and how many cases it looked at.
type Check struct {
	Kind    Kind   `json:"kind"`
	Claim   string `json:"claim"`
	Cases   int    `json:"cases"`
	Skipped bool   `json:"skipped,omitempty"`
}

// Problem is one reason not to publish a package.
type Problem struct {
	Kind        Kind   `json:"kind"`
	Package     string `json:"package"`
	Explanation string `json:"explanation"`
	// Others are the other packages under proof that take part in it, such as the second owner of a file.
	Others []string `json:"others,omitempty"`
}

// Involves reports whether the named package takes part in the problem.
func (p Problem) Involves(name string) bool {
	return p.Package == name || slices.Contains(p.Others, name)
}

func (p Problem) equal(other Problem) bool {
	return p.Kind == other.Kind && p.Package == other.Package && p.Explanation == other.Explanation
}

// Err returns the problems as one error, a line each, or nil if there are none.
func (p *Proof) Err() error {
	if len(p.Problems) == 0 {
		return nil
	}
	lines := make([]string, len(p.Problems))
	for i, problem := range p.Problems {
		lines[i] = problem.Explanation
	}
	return errors.New(strings.Join(lines, "\n"))
}

// A prover gathers the results of one proof.
type prover struct {
	*set
	proof   *Proof
	node    *node // nil without a status file
	check   *Check
	loaders map[*member]*loader
}

// Prove checks that packages can be installed beside all of Debian. Findings
// are in the proof; the error is for input that cannot be judged.
func (s *Suite) Prove(ctx context.Context, packages []Package, options ProofOptions) (*Proof, error) {
	p := &prover{proof: &Proof{Suite: s.name, Architecture: s.architecture, Packages: len(packages), Problems: []Problem{}}, loaders: map[*member]*loader{}}
	s = s.Replacing(replacedBy(packages))
	inSuite, err := s.newSet(s.universe, packages)
	if err != nil {
		return nil, err
	}
	p.set = inSuite
	base, onNode := s.universe, inSuite
	var upgradeRemoves []string
	if options.Status != "" {
		if p.node, err = s.parseNode(options.Status); err != nil {
			return nil, err
		}
		if s.Follows(p.node.release) {
			if upgradeRemoves, err = s.upgrade(ctx, p.node); err != nil {
				return nil, err
			}
		}
		base = base.With(p.node.installed)
		if onNode, err = s.newSet(base, packages); err != nil {
			return nil, err
		}
	}
	p.proof.Declared = map[string]Declaration{}
	for _, m := range p.members {
		if len(m.External)+len(m.Exceptions) > 0 || m.Kernel || m.UserSpace {
			p.proof.Declared[m.name()] = Declaration{m.External, m.Kernel, m.UserSpace, m.Exceptions}
		}
	}
	var absent []string
	if p.proof.With, absent, err = s.companions(base, options.With); err != nil {
		return nil, err
	}
	if p.proof.Notes = s.caveats(absent); len(upgradeRemoves) > 0 {
		p.note("the upgrade to %s removes %s from the node, with or without our packages", s.name, enumerate(upgradeRemoves))
	}
	for _, step := range []struct {
		check Check
		run   func(context.Context) error
	}{
		{Check{Kind: Installable, Claim: "every package can be installed"}, p.checkInstallable},
		{Check{Kind: Coexists, Claim: "every package can be installed beside " + p.describeCompanions()}, p.checkCoexists},
		{Check{Kind: Relations, Claim: "no relation evicts or stands in for a Debian package"}, p.checkRelations},
		{Check{Kind: Paths, Claim: "no path is also Debian's", Skipped: s.contents == nil}, p.checkPaths},
		{Check{Kind: Overlaps, Claim: "packages that can be installed together share no file"}, p.checkOverlaps},
		{Check{Kind: Sonames, Claim: "no library shadows one of Debian's"}, p.checkSonames},
		{Check{Kind: Libraries, Claim: "every needed library resolves, or is declared external"}, p.checkLibraries},
		{Check{Kind: Kernel, Claim: "no user-space package pulls in the kernel driver"}, p.checkKernel},
		{Check{Kind: Places, Claim: "every file is in a listed place, under a name that overrides nothing of Debian's"}, p.checkPlaces},
		{Check{Kind: Links, Claim: "no package writes through a link"}, p.checkLinks},
		{Check{Kind: Symbols, Claim: "the bundle's libraries, libc and libstdc++ have the symbol versions that are needed"}, p.checkSymbols},
		{Check{Kind: LoadOrder, Claim: "no library of Debian's loads Debian's copy of one of the bundle's first"}, p.checkLoadOrder},
	} {
		// A status file lists no paths, so a node's packages count only where relations alone decide.
		if p.set = inSuite; step.check.Kind == Installable || step.check.Kind == Coexists {
			p.set = onNode
		}
		if p.check = &step.check; !step.check.Skipped {
			if err := step.run(ctx); err != nil {
				return nil, err
			}
		}
		p.proof.Checks = append(p.proof.Checks, step.check)
	}
	if err := cmp.Or(p.noteDisplaced(ctx), s.readError()); err != nil {
		return nil, err
	}
	return p.proof, nil
}

func (s *Suite) caveats(absent []string) []string {
	var notes []string
	if len(absent) > 0 {
		notes = append(notes, s.name+" has no "+strings.Join(absent, " and no "))
	}
	if s.contents == nil {
		notes = append(notes, "Debian's Contents files were not read, so paths were not compared with Debian's, and libraries only by the names of their packages")
	}
	return notes
}

func (s *Suite) readError() error {
	if err := s.contents.Err(); err != nil {
		return fmt.Errorf("cannot read the cached Contents files: %w; run again to fetch them anew", err)
	}
	return nil
}

// report records a problem once, however many versions of a package have it.
func (p *prover) report(name, format string, args ...any) {
	p.reportWith(name, nil, format, args...)
}

// reportWith is report for a problem in which other packages take part.
func (p *prover) reportWith(name string, others []*depsolve.Package, format string, args ...any) {
	problem := Problem{Kind: p.check.Kind, Package: name, Explanation: fmt.Sprintf(format, args...)}
	for _, other := range others {
		if p.byRecord[other] != nil && !problem.Involves(other.Name) {
			problem.Others = append(problem.Others, other.Name)
		}
	}
	if !slices.ContainsFunc(p.proof.Problems, problem.equal) {
		p.proof.Problems = append(p.proof.Problems, problem)
	}
}

func (p *prover) note(format string, args ...any) {
	if note := fmt.Sprintf(format, args...); !slices.Contains(p.proof.Notes, note) {
		p.proof.Notes = append(p.proof.Notes, note)
	}
}
