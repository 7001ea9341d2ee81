package doctor

import (
	"context"
	"path"
	"slices"

	"mofedeb/internal/node/doctor/ldso"
)

// A shadow is a file that the environment makes take precedence over another of the same name.
type shadow struct {
	winner, hidden string
	variable       string
	intended       bool // the hidden one is known to be what the program was built for
}

func (s shadow) judge(n *node) Check {
	from := n.origin(s.winner)
	check := found(Warn, "%s, through %s, hides %s with the copy of %s.", path.Dir(s.winner), s.variable, s.hidden, from)
	switch {
	case from.kind == originConda:
		return check.WithRemedy("Run `conda deactivate`, or take %s out of %s.", path.Dir(s.winner), s.variable)
	case from.kind == originOurs, from.kind != originPersonal && !s.intended:
		// What env.sh and environment modules are for.
		return check.AtWorst(Info)
	case s.variable == string(ldso.Preload):
		return check.WithRemedy("Take %s out of %s.", s.winner, s.variable)
	}
	return check.WithRemedy("Unless that is intended, take %s out of %s.", path.Dir(s.winner), s.variable)
}

// checkShadowing looks for shadows in this environment. Several installed copies are fine as long as none hides the intended one.
func checkShadowing(_ context.Context, n *node) []Check {
	var shadows []shadow
	for _, name := range []string{"mpirun", "ucx_info"} {
		files := n.onPath(name)
		if i := slices.IndexFunc(files, func(file string) bool { return n.origin(file) != n.origin(files[0]) }); i > 0 {
			shadows = append(shadows, shadow{winner: files[0], hidden: files[i], variable: "PATH"})
		}
	}
	process, clean := n.loader.Bare(), n.loader.Clean().Bare()
	for _, name := range []string{"libmpi.so.40", "libmpi.so.12", "libucp.so.0", "libibverbs.so.1"} {
		winner, hidden := process.Open(name, process.Program()), clean.Open(name, clean.Program())
		if winner != nil && hidden != nil && winner.Real != hidden.Real {
			shadows = append(shadows, shadow{winner: winner.Path, hidden: hidden.Path, variable: string(winner.Route)})
		}
	}

	var checks []Check
	if mpi := n.mpi(); mpi != nil {
		checks = slices.Concat(mpi.mixtures(n), mpi.refusals())
	} else if ucx := n.loader.Bare(); n.program == nil && n.hasFabric() && ucx.Open("libucp.so.0", ucx.Program()) != nil {
		alone := &trace{Process: ucx, required: len(ucx.Missing)}
		n.openPlugins(ucx)
		checks = alone.refusals()
	}
	var told []string
	for _, s := range shadows {
		if dir := path.Dir(s.winner); !slices.Contains(told, dir) {
			checks, told = append(checks, s.judge(n)), append(told, dir)
		}
	}
	if len(checks) == 0 && n.hasFabric() && n.program == nil {
		return []Check{found(OK, "Nothing in PATH or LD_LIBRARY_PATH hides an MPI, UCX or libibverbs.")}
	}
	return checks
}
