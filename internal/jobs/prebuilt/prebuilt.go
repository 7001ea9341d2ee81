// Package prebuilt compiles the kernel driver once for each kernel, and adds
// the modules to a repository, so that the nodes of a cluster need no compiler.
package prebuilt

import (
	"context"
	"runtime"

	"mofedeb/aptrepo"
	"mofedeb/internal/debian/debindex"
	"mofedeb/internal/disk"
	"mofedeb/internal/driver/dkms"
	"mofedeb/internal/jobs/settings"
	"mofedeb/internal/progress"
	"mofedeb/resolver"
)

// Architecture is the only one that this machine compiles for. Go and Debian spell amd64 and arm64 alike.
const Architecture = runtime.GOARCH

// Options say what to compile, and where it goes.
type Options struct {
	// Dir is the repository, and Repository holds the keys that sign it.
	Dir        string
	Repository aptrepo.Options
	// Debian names the suite, the mirror, and the cache that holds roots, compiled modules and logs.
	Debian debindex.Options
	// CacheLimit bounds the compiled modules in the cache, in bytes.
	CacheLimit int64
	// Release is an upstream version or a series. Empty means the newest.
	Release string
	// Kernel, for Build, is what "uname -r" says on the nodes.
	Kernel string
	// Headers are debs of that kernel's headers, if Debian does not have them.
	Headers []string
	// Flavours, such as cloud-amd64, narrow BuildMissing. Empty means all.
	Flavours []string
	// With names DKMS packages, the release's or Debian's, to compile beside the driver.
	With []string
	// SignKey and SignCertificate are files that sign the modules, or both empty.
	SignKey, SignCertificate string
	// Named lists the flags that the user gave or unset. Other settings that are zero come from the repository.
	Named []string
	// DryRun only finds out what is missing.
	DryRun   bool
	Progress *progress.Reporter
}

// Result is what became of one kernel.
type Result struct {
	Kernel  string `json:"kernel"`
	Package string `json:"package"`
	Version string `json:"version"`
	Signed  bool   `json:"signed"`
	// Added is false if the repository held it already. In a dry run it says what would happen.
	Added bool `json:"added"`
	// Metapackage names the metapackage that depends on this kernel's modules, if there is one.
	Metapackage string `json:"metapackage,omitempty"`
	// Error is set only by BuildMissing.
	Error string `json:"error,omitempty"`
}

// A job is one run, on one release.
type job struct {
	Options
	suite    *resolver.Suite
	signer   string
	release  *release
	settings settings.Chosen
}

// Build compiles the modules of Options.Kernel and publishes them. It locks the repository only to read it and to publish.
func Build(ctx context.Context, o Options) (Result, error) {
	if err := dkms.CheckKernel(o.Kernel); err != nil {
		return Result{}, err
	}
	j, err := start(ctx, o)
	if err != nil {
		return Result{}, err
	}
	p, err := j.plan(o.Kernel)
	if err != nil {
		return Result{}, err
	}
	if err := j.judgeLoss(p); err != nil {
		return Result{}, err
	}
	return j.carryOut(ctx, p)
}

// BuildMissing is Build for each current kernel of the suite. One that fails is in its Result, and does not stop the others.
func BuildMissing(ctx context.Context, o Options) ([]Result, error) {
	j, err := start(ctx, o)
	if err != nil {
		return nil, err
	}
	chosen, err := chooseFlavours(j.suite, o.Flavours)
	if err != nil {
		return nil, err
	}
	var results []Result
	for _, f := range chosen {
		p, err := j.plan(f.kernel)
		if err != nil {
			return nil, err
		}
		result, err := j.follow(ctx, p)
		if ctx.Err() != nil {
			return nil, ctx.Err()
		} else if err != nil {
			result = Result{Kernel: f.kernel, Package: p.name, Error: err.Error()}
		}
		results = append(results, result)
	}
	return results, nil
}

// follow leaves modules alone that have all that the plan asks for.
func (j *job) follow(ctx context.Context, p plan) (Result, error) {
	if published, found := j.release.newest(p.name); found && !j.release.carried(published) && published.recipe().covers(p.recipe) {
		p.recipe = published.recipe()
	} else if err := j.judgeLoss(p); err != nil {
		return Result{}, err
	}
	return j.carryOut(ctx, p)
}

func start(ctx context.Context, o Options) (*job, error) {
	chosen, err := o.recall(ctx)
	if err != nil {
		return nil, err
	}
	signer, err := describeSigner(o.SignKey, o.SignCertificate)
	if err != nil {
		return nil, err
	}
	o.Debian.Architecture = Architecture
	j := &job{Options: o, signer: signer, settings: chosen}
	if j.release, err = chooseRelease(ctx, o); err != nil {
		return nil, err
	}
	o.Progress.Step("Reading Debian's %s indexes", o.Debian.Suite)
	j.suite, err = resolver.Load(ctx, o.Debian)
	return j, err
}

func (j *job) carryOut(ctx context.Context, p plan) (Result, error) {
	result, drafts, err := j.lacking(p, nil)
	if err != nil || j.DryRun {
		return result, err
	} else if len(drafts) == 0 {
		return result, j.remember(ctx)
	}
	work, err := disk.NewScratch(ctx, j.Debian.CacheDir)
	if err != nil {
		return Result{}, err
	}
	defer work.Close()
	var made compiled
	if result.Added {
		if made, err = j.compile(ctx, p, work.Path); err != nil {
			return Result{}, err
		}
		if err := j.sign(ctx, made, work.Path); err != nil {
			return Result{}, err
		}
	}
	return j.publish(ctx, p, made.files, work.Path)
}
