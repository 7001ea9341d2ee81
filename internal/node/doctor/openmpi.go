package doctor

import (
	"bytes"
	"path"
	"slices"
	"strings"

	"mofedeb/internal/node/doctor/ldso"
	"mofedeb/internal/node/doctor/nccl"
)

const debiansMCAFile = "/etc/openmpi/openmpi-mca-params.conf"

// jobMPI returns the trace of --program if that has an MPI, or else that of the MPI on PATH, or nil.
func (n *node) jobMPI() *trace {
	for _, t := range []*trace{n.program, n.mpi()} {
		if t != nil && library(t.Process, mpiRole.main) != nil {
			return t
		}
	}
	return nil
}

// An openMPI is an MPI library, asked about the components and parameters that Open MPI has.
type openMPI struct {
	*ldso.Object
	n       *node
	content []byte
	ucx     *ldso.Object // nil if it loads none
}

func (n *node) readMPI(t *trace) (openMPI, error) {
	mpi := library(t.Process, mpiRole.main)
	content, err := n.Read(mpi.Path)
	return openMPI{mpi, n, content, library(t.Process, ucxRole.main)}, err
}

// has reports whether a component is there as a plug-in, or built in as in Open MPI 5.
func (m openMPI) has(component string) bool {
	return m.n.mpiComponent(m.Object, "mca_"+component+".so") != "" || bytes.Contains(m.content, []byte("mca_"+component+"_component"))
}

// setting looks for a parameter where Open MPI does. In a file, the last line wins.
func (m openMPI) setting(name string) nccl.Setting {
	variable := "OMPI_MCA_" + name
	if slices.ContainsFunc(m.n.env, func(entry string) bool { return strings.HasPrefix(entry, variable+"=") }) {
		return nccl.Setting{Name: variable, Value: m.n.getenv(variable), Source: "the environment"}
	}
	system := path.Join(prefixOf(m.Object), "etc", path.Base(debiansMCAFile))
	if m.n.origin(m.Real).kind == originSystem {
		system = debiansMCAFile
	}
	for _, file := range []string{m.n.getenv("HOME") + "/.openmpi/mca-params.conf", system} {
		for _, line := range slices.Backward(uncommented(m.n.Value(file))) {
			if key, value, _ := strings.Cut(line, "="); strings.TrimSpace(key) == name {
				return nccl.Setting{Name: name, Value: strings.Trim(strings.Join(strings.Fields(value), ""), `"`), Source: file}
			}
		}
	}
	return nccl.Setting{Name: name}
}

// allows reports whether the parameters leave a component, such as pml_ucx. Their lists have the form of UCX's.
func (m openMPI) allows(component string) bool {
	framework, name, _ := strings.Cut(component, "_")
	return ucxAllows(m.setting(framework).Value, name)
}

// An obstacle is a clause that says what is in the way, and its remedy. The zero value is none.
type obstacle struct{ clause, remedy string }

// keptOffUCX says why the MPI does not send through UCX.
func (m openMPI) keptOffUCX() obstacle {
	pml := m.setting("pml")
	switch {
	case m.ucx == nil && m.has("pml_ucx"):
		return obstacle{"its UCX component finds no libucp.so.0", "`apt install libucx0`, or load the environment that this MPI was built in."}
	case m.ucx == nil:
		return obstacle{"it was built without UCX", "Build it with UCX (`--with-ucx`; in Spack, `fabrics=ucx`), or use Debian's or the vendor's Open MPI."}
	case !m.allows("pml_ucx") && pml.Source == debiansMCAFile && pml.Value == "^ucx":
		return obstacle{pml.String() + " switches UCX off", "Run `mpirun --mca pml ucx`, or for all jobs `sudo sed -i '/^pml *= *^ucx/d' " + debiansMCAFile + "`."}
	case !m.allows("pml_ucx"):
		return obstacle{pml.String() + " switches UCX off", "Set it to ucx in " + pml.Source + "."}
	case pml.Value != "ucx" && m.setting("pml_ucx_devices").Value != "any" &&
		!slices.ContainsFunc(m.n.ports(), func(p port) bool { return p.active() && p.pci.isAdapter() }):
		return obstacle{"it prefers UCX only on an active NVIDIA adapter", "Run `mpirun --mca pml ucx --mca pml_ucx_tls any --mca pml_ucx_devices any`."}
	}
	return obstacle{}
}

// judgeMPITransport warns of an Open MPI that would leave the fabric unused. Other makers' adapters have components of their own.
func judgeMPITransport(n *node, active []port) []Check {
	t := n.jobMPI()
	if t == nil || !slices.ContainsFunc(active, func(p port) bool { return p.pci.isAdapter() || p.pci.driver == "" }) {
		return nil
	}
	mpi, err := n.readMPI(t)
	if err != nil || !mpi.has("pml_ob1") { // cuda-mpi reports the error, and every Open MPI has ob1
		return nil
	}
	off := mpi.keptOffUCX()
	if off == (obstacle{}) {
		return nil
	}
	others := []string{"mtl_ofi", "btl_ofi"}
	if slices.ContainsFunc(active, port.roce) || slices.Contains([]string{"1", "true"}, mpi.setting("btl_openib_allow_ib").Value) {
		others = append(others, "btl_openib")
	}
	for _, other := range others {
		if mpi.has(other) && mpi.allows(other) {
			return []Check{found(Unknown, "Open MPI (%s) does not use UCX, because %s. It uses TCP unless its component %s works here.", mpi.Path, off.clause, other).
				WithRemedy("%s", off.remedy)}
		}
	}
	return []Check{found(Warn, "Open MPI (%s) uses TCP between nodes, not RDMA, because %s.", mpi.Path, off.clause).WithRemedy("%s", off.remedy)}
}
