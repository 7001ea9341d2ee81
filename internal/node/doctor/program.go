package doctor

import (
	"context"
	"path"
	"slices"

	"mofedeb/internal/node/doctor/ldso"
)

// check answers --program: what it loads, and whether that fits together.
func (t *trace) check(_ context.Context, n *node) []Check {
	var checks []Check
	if t.interpreter != "" {
		checks = append(checks, found(Info, "%s is a script, so this is about %s. For a Python module, name its .so file.", t.label, t.interpreter))
	}
	var absent []string
	for _, r := range []role{mpiRole, ucxRole, verbsRole} {
		if object := library(t.Process, r.main); object != nil {
			checks = append(checks, found(OK, "%s: %s, found by %s", r.name, object.Path, object.Route))
		} else {
			absent = append(absent, r.name)
		}
	}
	if len(absent) > 0 {
		checks = append(checks, found(Info, "%s does not link %s.", t.label, listFirst(absent)))
	}
	checks = append(checks, missingLibraries(t.Process, Fail)[:t.required]...)

	// Providers are loaded into a copy: other checks read this trace meanwhile.
	if again, err := n.traceProgram(t.Program().Path); err == nil {
		if verbs := library(again.Process, verbsRole.main); verbs == nil {
			if verbs = n.openVerbs(again.Process); verbs != nil {
				checks = append(checks, found(Info, "If it opens libibverbs while running, as NCCL does, it gets %s.", verbs.Path))
			}
		} else {
			drivers, limit := n.neededProviders(), Fail
			if len(drivers) == 0 {
				drivers, limit = []string{"mlx5"}, Warn
			}
			for _, check := range judgeProviders(n, again.Process, verbs, drivers) {
				checks = append(checks, check.AtWorst(limit))
			}
		}
		checks = append(checks, missingLibraries(again.Process, Warn)[t.required:]...)
	}
	if mpi, launcher := library(t.Process, mpiRole.main), n.launcher(); mpi != nil && launcher != "" && n.origin(launcher) != n.origin(mpi.Real) {
		checks = append(checks, found(Warn, "%s uses the MPI of %s, but %s, first on PATH, belongs to %s. Its ranks may each start alone.", t.label, n.origin(mpi.Real), launcher, n.origin(launcher)).
			WithRemedy("Use the mpirun that came with %s.", mpi.Path))
	}
	return append(checks, t.mixtures(n)...)
}

// refusals finds the libraries that are too old for what loads them. One that is absent may be a plug-in's, and is no news.
func (t *trace) refusals() []Check {
	var checks []Check
	for i, missing := range t.Missing {
		if missing.Found != nil && i < t.required {
			checks = append(checks, judgeMissing(missing, Fail))
		} else if missing.Found != nil {
			checks = append(checks, judgeMissing(missing, Warn))
		}
	}
	return checks
}

// mixtures finds the directories that bring a second stack into the process.
func (t *trace) mixtures(n *node) []Check {
	var checks []Check
	for _, r := range []role{mpiRole, ucxRole, verbsRole} {
		members := slices.DeleteFunc(slices.Clone(t.Objects), func(o *ldso.Object) bool { return !r.members.MatchString(o.Library()) })
		if i := slices.IndexFunc(members, func(o *ldso.Object) bool { return n.origin(o.Real) != n.origin(members[0].Real) }); i >= 0 {
			checks = append(checks, found(Fail, "%s would take %s from two stacks, which crashes or misbehaves: %s and %s.", t.label, r.name, members[0].Path, members[i].Path).
				WithRemedy("Keep only one of %s and %s in the library path.", path.Dir(members[0].Path), path.Dir(members[i].Path)))
		}
		for _, object := range members {
			if shadow, ok := t.shadow(n, object); ok {
				checks = append(checks, shadow.judge(n))
				break
			}
			if own := t.passedOver(n, object); own != "" {
				checks = append(checks, found(Warn, "%s comes with %s, but would load %s of %s instead.", t.label, own, object.Path, n.origin(object.Real)).
					WithRemedy("Put %s first in LD_LIBRARY_PATH, or link the program with it as RUNPATH.", path.Dir(own)))
				break
			}
		}
	}
	return checks
}

// passedOver returns the copy of object in the program's own prefix, if the
// loader prefers another. That is how the vendor's original UCX comes to crash.
func (t *trace) passedOver(n *node, object *ldso.Object) string {
	own := path.Join(path.Dir(path.Dir(t.Program().Real)), "lib", object.Library())
	if resolved, err := n.Real(own); err == nil && resolved != object.Real && object.Route == ldso.System {
		return own
	}
	return ""
}

// shadow tells whether the environment put object in the place of another file.
func (t *trace) shadow(n *node, object *ldso.Object) (shadow, bool) {
	i := slices.IndexFunc(t.clean.Objects, func(o *ldso.Object) bool { return o.Library() == object.Library() })
	if i < 0 || t.clean.Objects[i].Real == object.Real || object.Route != ldso.LibraryPath && object.Route != ldso.Preload {
		return shadow{}, false
	}
	hidden := t.clean.Objects[i]
	return shadow{
		winner: object.Path, hidden: hidden.Path, variable: string(object.Route),
		intended: hidden.Route == ldso.Runpath || n.origin(object.Parent.Real).packaged(),
	}, true
}
