package releasesync

import (
	"context"
	"slices"
	"strings"

	"mofedeb/aptrepo"
	"mofedeb/internal/bundle/upstream"
	"mofedeb/internal/jobs/prebuilt"
)

// ensureModules compiles the modules that the current kernels lack. It takes the releases from the repository, not from
// upstream, because Debian ships new kernels even while upstream is unreachable or its newest release fails to build.
func (s *syncer) ensureModules(ctx context.Context) ([]Kernel, error) {
	var local []aptrepo.Release
	if err := s.read(ctx, func(repository *aptrepo.Repository) error {
		local = repository.Releases()
		return nil
	}); err != nil {
		return nil, err
	}
	var kernels []Kernel
	var done []Target
	for _, follow := range s.Config.Follow {
		if !follow.Modules.wanted() {
			continue
		}
		for _, in := range s.offered(follow) {
			if slices.Contains(done, in.Target) {
				continue
			}
			done = append(done, in.Target)
			if in.Architecture != prebuilt.Architecture {
				s.Progress.Warn("the modules of %s are left to a run on an %s machine", in.Target, in.Architecture)
			} else if !slices.ContainsFunc(local, in.is) {
				s.Progress.Warn("the modules of %s are not checked: a dry run does not fetch the repository", in.Target)
			} else {
				kernels = append(kernels, s.compile(ctx, follow, in)...)
			}
		}
	}
	return kernels, ctx.Err()
}

// offered returns an entry's newest releases among those that nodes can install.
func (s *syncer) offered(follow Follow) (found []input) {
	exact := slices.ContainsFunc(s.lock.Inputs, func(in input) bool { return in.Release == follow.name.String() })
	taken := map[[2]string]int{}
	for _, release := range s.releases {
		at := slices.IndexFunc(s.lock.Inputs, func(in input) bool {
			name, err := upstream.ParseName(in.Release)
			return err == nil && in.is(release) && follow.name.Covers(name) && (!exact || name == follow.name)
		})
		line := [2]string{release.Suite, release.Architecture}
		if at >= 0 && release.State == aptrepo.Offered && taken[line] < follow.Newest &&
			slices.Contains(follow.Suites, release.Suite) && slices.Contains(follow.Architectures, release.Architecture) {
			found = append(found, s.lock.Inputs[at])
			taken[line]++
		}
	}
	return found
}

func (s *syncer) compile(ctx context.Context, follow Follow, in input) (kernels []Kernel) {
	m := follow.Modules
	// One list of flavours covers all of an entry's architectures; each flavour's name includes its architecture.
	flavours := slices.DeleteFunc(slices.Clone(m.Flavours), func(flavour string) bool {
		return slices.ContainsFunc(architectures, func(other string) bool { return other != in.Architecture && strings.Contains(flavour, other) })
	})
	if len(flavours) == 0 && len(m.Flavours) > 0 {
		s.Progress.Warn("%s gets no modules: none of the flavours is for %s", in.Target, in.Architecture)
		return nil
	}
	s.Progress.Step("Looking for kernels that lack the modules of %s", in.Target)
	results, err := s.Modules(ctx, prebuilt.Options{
		Dir: s.Config.Out, Repository: s.Repository, Debian: s.debian(follow, in.Target), CacheLimit: s.CacheLimit, Release: in.Version, Named: s.Config.named.modules,
		Flavours: flavours, With: m.With, SignKey: m.SignKey, SignCertificate: m.SignCertificate, DryRun: s.DryRun, Progress: s.Progress,
	})
	if err != nil {
		results = []prebuilt.Result{{Error: err.Error()}}
	}
	for _, result := range results {
		kernel := Kernel{Target: in.Target, Status: Present, Result: result}
		switch {
		case result.Error != "":
			kernel.Status = Failed
			s.Progress.Warn("the modules of %s failed: %s", in.Target, result.Error)
		case result.Added && s.DryRun:
			kernel.Status = Missing
		case result.Added:
			kernel.Status = Built
		}
		kernels = append(kernels, kernel)
	}
	return kernels
}
