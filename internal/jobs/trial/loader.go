package trial

import (
	"context"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"mofedeb/internal/debian/fspath"
	"mofedeb/internal/finding"
	"mofedeb/internal/plaintext"
	"mofedeb/resolver"
)

// A trace is what the loader says of one file, through ldd -r.
type trace struct {
	loaded    map[string]string // folded paths, by SONAME
	missing   []string          // SONAMEs
	broken    []string          // a version that a library lacks, or a file that cannot be loaded
	undefined []string          // symbols, each with its version if it has one
}

var (
	tracedLibrary = regexp.MustCompile(`^\t(\S+) => (not found|/.*)$`)
	tracedAddress = regexp.MustCompile(` \(0x[0-9a-f]+\)$`)
	tracedSymbol  = regexp.MustCompile(`^undefined symbol: (.+)\t`)
	tracedVersion = regexp.MustCompile("([^/ ]+): version `(.+)' not found")
	tracedError   = regexp.MustCompile(`(?:error while loading shared libraries|relocation error): (.*)`)
)

func parseTrace(output string) trace {
	tr := trace{loaded: map[string]string{}}
	for _, line := range linesOf(output) {
		line = tracedAddress.ReplaceAllString(line, "")
		if m := tracedLibrary.FindStringSubmatch(line); m != nil && m[2] == "not found" {
			tr.missing = append(tr.missing, m[1])
		} else if m != nil {
			tr.loaded[m[1]] = fspath.Fold(path.Clean(m[2]))
		} else if m := tracedSymbol.FindStringSubmatch(line); m != nil {
			tr.undefined = append(tr.undefined, m[1])
		} else if m := tracedVersion.FindStringSubmatch(line); m != nil && !strings.Contains(line, "weak version") {
			tr.broken = append(tr.broken, m[1]+" lacks the version "+m[2])
		} else if m := tracedError.FindStringSubmatch(line); m != nil {
			tr.broken = append(tr.broken, withoutDirectories(m[1]))
		}
	}
	return tr
}

// faults lists the loader errors that would stop a file. Missing unversioned symbols count only if strict, because a
// plug-in gets those from the program that loads it. If a library is missing, no symbols are listed.
func (tr trace) faults(external []string, strict bool) (faults []string) {
	for _, soname := range tr.missing {
		if !plaintext.MatchAny(external, soname) {
			faults = append(faults, soname+" is not found")
		}
	}
	faults = append(faults, tr.broken...)
	for _, symbol := range tr.undefined {
		if len(tr.missing)+len(tr.broken) == 0 && (strict || strings.Contains(symbol, ", version ")) {
			faults = append(faults, "undefined symbol: "+symbol)
		}
	}
	slices.Sort(faults)
	return slices.Compact(faults)
}

// stacks tells the vendor's libraries from Debian's.
type stacks struct {
	debian tree
	// public holds the names that the vendor's packages put on the loader's own path.
	public map[string]bool
	// origins holds the vendor's path of each of our files.
	origins map[string]bool
	// needs lists what each of our libraries needs, by its SONAME.
	needs map[string][]string
}

func (t *trial) stacks(debian tree) stacks {
	s := stacks{debian, map[string]bool{}, map[string]bool{}, map[string][]string{}}
	for _, m := range t.members {
		for _, file := range m.files {
			origin := m.origin(file.Path)
			s.origins[origin] = true
			if slices.Contains(fspath.LoaderDirs(t.Architecture), path.Dir(origin)) {
				s.public[path.Base(origin)] = true
			}
			if file.Soname != "" {
				s.needs[file.Soname] = append(s.needs[file.Soname], file.Needed...)
			}
		}
	}
	return s
}

// strays lists the libraries that the repacked code loads from Debian, where the untouched code would load the vendor's copy.
func (s stacks) strays(file resolver.File, ours, vendor trace) (faults []string) {
	needed := slices.Clone(file.Needed)
	for soname, from := range ours.loaded {
		if !s.debian.has(from) {
			needed = append(needed, s.needs[soname]...)
		}
	}
	for _, soname := range slices.Sorted(maps.Keys(ours.loaded)) {
		from := ours.loaded[soname]
		if s.debian.has(from) && slices.Contains(needed, soname) && (s.public[soname] || s.origins[vendor.loaded[soname]]) {
			faults = append(faults, fmt.Sprintf("%s is Debian's, from %s, and not the vendor's", soname, path.Dir(from)))
		}
	}
	return faults
}

// load has the real loader resolve each ELF file, symbols included.
func (t *trial) load(ctx context.Context, roots pair, e exercise) error {
	var probes []*probe
	var files []resolver.File
	for _, m := range e.untried {
		for _, file := range m.files {
			if len(file.Needed) > 0 {
				files = append(files, file)
				probes = append(probes, &probe{member: m, file: file.Path, args: func(file string) []string { return []string{"/usr/bin/ldd", "-r", file} }})
			}
		}
	}
	t.Progress.Step("Asking the loader about %d ELF files", len(probes))
	if err := t.runProbes(ctx, roots, probes, sideBySide(5*time.Minute)); err != nil {
		return err
	}
	stacks, external := t.stacks(e.debian), e.installed.external()
	for i, p := range probes {
		ours, theirs := parseTrace(p.ours.output), parseTrace(p.vendor.output)
		if len(ours.loaded)+len(ours.missing)+len(ours.broken) == 0 {
			// Some ELF files cannot be loaded, such as the adapter's firmware. That is a fault only if the untouched file can be.
			if len(theirs.loaded) > 0 {
				t.report.add(checkLoader, finding.Fail, remedyRecipe, "%s: ldd -r %s fails, and works on the untouched file:%s", p.member.Name, p.file, lastWords(p.ours.output))
			}
			continue
		}
		t.report.count(checkLoader, 1)
		isProgram := !strings.Contains(path.Base(p.file), ".so")
		own := ours.faults(external, isProgram)
		ourFaults := own
		if p.vendor.ran {
			// If the untouched file already fails on a missing library, its symbols cannot be compared.
			ourFaults = except(ours.faults(external, isProgram || len(theirs.missing)+len(theirs.broken) == 0), theirs.faults(nil, true))
			if len(theirs.faults(external, isProgram)) > 0 && len(ours.missing)+len(ours.broken) == 0 {
				ourFaults = nil
			}
		}
		// A frozen package runs on Debian's libraries by design.
		if !p.member.CopyPayload {
			ourFaults = slices.Concat(stacks.strays(files[i], ours, theirs), ourFaults)
		}
		if len(ourFaults) > 0 {
			t.report.add(checkLoader, finding.Fail, t.remedy(), "%s: ldd -r %s:%s", p.member.Name, p.file, quoted(ourFaults))
		} else if len(own) > 0 {
			t.report.add(checkLoader, finding.Warn, "", "%s: the vendor's own fault: ldd -r %s:%s", p.member.Name, p.file, quoted(own))
		}
	}
	return nil
}

func except(all, unwanted []string) []string {
	return slices.DeleteFunc(slices.Clone(all), func(one string) bool { return slices.Contains(unwanted, one) })
}
