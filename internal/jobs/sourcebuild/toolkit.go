package sourcebuild

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"mofedeb/internal/debian/chroot"
	"mofedeb/internal/debian/control"
)

// Catalogue names the packages that the roots can install.
type Catalogue interface {
	Has(name string) bool
	Names(prefix string) []string
}

func withToolkits(sources []*source) (names []string) {
	for _, s := range sources {
		if len(s.toolkits) > 0 {
			names = append(names, s.name)
		}
	}
	return names
}

// chooseToolkits settles on a toolkit for each source that has a choice, before anything compiles.
func (o Options) chooseToolkits(steps []step) error {
	if o.CUDA && !slices.ContainsFunc(steps, func(st step) bool { return len(st.toolkits) > 0 }) {
		return errors.New("none of the sources to compile can use CUDA; check --only and --exclude, or pass --cuda=false")
	}
	for _, st := range steps {
		if len(st.toolkits) == 0 {
			continue
		}
		catalogue, err := o.Catalogue()
		if err != nil {
			return err
		}
		if st.toolkit = firstOffered(st.toolkits, catalogue); st.toolkit == nil {
			var wanted []string
			for _, choice := range st.toolkits {
				wanted = append(wanted, choice[0])
			}
			return fmt.Errorf("%s is compiled with CUDA, but Debian %s (%s) has none of %s; add NVIDIA's CUDA repository with --apt-source, or pass --cuda=false",
				st.name, o.Suite, o.Arch, strings.Join(wanted, ", "))
		}
		for _, name := range st.toolkit {
			st.addDependency(name)
		}
	}
	return nil
}

// firstOffered returns the first choice of which the catalogue has every package.
// A trailing * stands for one version throughout a choice, the highest that is complete.
func firstOffered(choices [][]string, catalogue Catalogue) []string {
	for _, choice := range choices {
		versions := []string{""}
		if prefix, open := strings.CutSuffix(choice[0], "*"); open {
			versions = nil
			for _, name := range catalogue.Names(prefix) {
				versions = append(versions, strings.TrimPrefix(name, prefix))
			}
		}
		slices.SortFunc(versions, control.CompareVersions)
		for _, version := range slices.Backward(versions) {
			names := strings.Fields(strings.ReplaceAll(strings.Join(choice, " "), "*", version))
			if !slices.ContainsFunc(names, func(name string) bool { return !catalogue.Has(name) }) {
				return names
			}
		}
	}
	return nil
}

// newRoot returns a root for one source. A toolkit is gigabytes, so its sources share one installation.
func (b *builder) newRoot(ctx context.Context, s *source) (*chroot.Root, error) {
	image := chroot.Spec{Suite: b.Suite, Arch: b.Arch, Packages: []string{"build-essential", "fakeroot"}, Then: s.toolkit}
	// Installing it takes longer than most sources take to compile.
	if slices.Contains(s.needs, "debhelper") {
		image.Packages = append(image.Packages, "debhelper")
	}
	if len(s.toolkit) == 0 {
		return b.store.New(ctx, image)
	}
	name := strings.Join(s.toolkit, ", ")
	if b.toolkitRoots[name] == nil {
		b.notify("preparing a root with %s", name)
		root, err := b.store.New(ctx, image)
		if err != nil {
			return nil, err
		}
		b.toolkitRoots[name] = root
	}
	return b.toolkitRoots[name].Fork(ctx)
}

func (b *builder) removeToolkitRoots() (err error) {
	for _, root := range b.toolkitRoots {
		err = errors.Join(err, root.Remove())
	}
	return err
}
