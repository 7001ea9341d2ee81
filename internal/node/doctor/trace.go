package doctor

import (
	"bufio"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"mofedeb/internal/node/doctor/ldso"
)

// A role is a part of the stack whose libraries must come from one build.
type role struct {
	name    string
	main    *regexp.Regexp
	members *regexp.Regexp
}

var (
	verbsRole = role{"libibverbs", regexp.MustCompile(`^libibverbs\.so`), regexp.MustCompile(`^lib(ibverbs|mlx4|mlx5)\.so`)}
	ucxRole   = role{"UCX", regexp.MustCompile(`^libucp\.so`), regexp.MustCompile(`^libuc[pstm]\.so`)}
	mpiRole   = role{"MPI", regexp.MustCompile(`^libmpi(ch)?\.so`), regexp.MustCompile(`^lib(mpi|mpich|open-pal|open-rte)\.so`)}
	ncclName  = regexp.MustCompile(`^libnccl\.so`)
	ucsName   = regexp.MustCompile(`^libucs\.so`)
)

// A trace is a program with the plug-ins that its MPI and UCX would open.
type trace struct {
	*ldso.Process
	label       string
	interpreter string        // set for a script
	clean       *ldso.Process // the same without LD_LIBRARY_PATH and LD_PRELOAD
	required    int           // how many of Missing are not a plug-in's
}

func library(process *ldso.Process, name *regexp.Regexp) *ldso.Object {
	if i := slices.IndexFunc(process.Objects, func(o *ldso.Object) bool { return name.MatchString(o.Library()) }); i >= 0 {
		return process.Objects[i]
	}
	return nil
}

// traceProgram takes a path, or a name to look up as the shell would.
func (n *node) traceProgram(name string) (*trace, error) {
	file, err := n.locate(name)
	if err != nil {
		return nil, err
	}
	t := &trace{label: name}
	if interpreter := n.interpreter(file); interpreter != "" {
		if file, err = n.locate(interpreter); err != nil {
			return nil, fmt.Errorf("the interpreter of %s: %w", name, err)
		}
		t.interpreter = file
	}
	if t.Process, err = n.loader.Start(file); err != nil {
		return nil, err
	}
	if t.clean, err = n.loader.Clean().Start(file); err != nil {
		return nil, err
	}
	t.required = len(t.Missing)
	n.openPlugins(t.Process)
	n.openPlugins(t.clean)
	return t, nil
}

func (n *node) locate(name string) (string, error) {
	if !strings.Contains(name, "/") {
		if files := n.onPath(name); len(files) > 0 {
			return files[0], nil
		}
	}
	file := n.loader.Absolute(name)
	if _, err := n.Stat(file); err != nil {
		return "", fmt.Errorf("%w; give the path of a program or library, or a name on PATH", err)
	}
	return file, nil
}

// interpreter returns the program on a script's first line, or "".
func (n *node) interpreter(name string) string {
	file, err := n.Open(name)
	if err != nil {
		return ""
	}
	defer file.Close()
	line, _, _ := bufio.NewReader(file).ReadLine()
	command, isScript := strings.CutPrefix(string(line), "#!")
	for word := range strings.FieldsSeq(command) {
		if isScript && path.Base(word) != "env" && !strings.HasPrefix(word, "-") && !strings.Contains(word, "=") {
			return word
		}
	}
	return ""
}

func (n *node) openPlugins(process *ldso.Process) {
	if mpi := library(process, mpiRole.main); mpi != nil {
		if file := n.mpiComponent(mpi, "mca_pml_ucx.so"); file != "" {
			process.Open(file, mpi)
		}
	}
	if file := n.ucxModule(process, "libuct_ib"); file != "" {
		process.Open(file, library(process, ucsName))
	}
	if library(process, ncclName) != nil {
		n.openVerbs(process)
	}
}

// mpiComponent finds a plug-in of Open MPI, in upstream's layout or Debian's.
func (n *node) mpiComponent(mpi *ldso.Object, name string) string {
	files := slices.Concat(n.Glob(path.Dir(mpi.Real), "openmpi*/"+name), n.Glob(path.Dir(mpi.Real), "openmpi/lib/openmpi*/"+name))
	if prefix := n.getenv("OPAL_PREFIX"); prefix != "" {
		files = n.Glob(prefix, "lib*/openmpi*/"+name)
	}
	if len(files) == 0 {
		return ""
	}
	return files[0]
}

// ucxModule finds a transport of UCX, which looks beside libucs.
func (n *node) ucxModule(process *ldso.Process, name string) string {
	if ucs := library(process, ucsName); ucs != nil {
		for _, file := range n.Glob(path.Dir(ucs.Path), "ucx/"+name+".so.0") {
			return file
		}
	}
	return ""
}

// launcher returns the first mpirun on PATH, or "".
func (n *node) launcher() string {
	for _, file := range slices.Concat(n.onPath("mpirun"), n.onPath("mpiexec")) {
		return file
	}
	return ""
}

// traceDefaultMPI traces what a program built with the MPI on PATH would load.
func (n *node) traceDefaultMPI() *trace {
	launcher, err := n.Real(n.launcher())
	if err != nil || n.launcher() == "" {
		return nil
	}
	prefix := path.Dir(path.Dir(launcher))
	name := "libmpi.so.*"
	if strings.HasSuffix(launcher, "hydra") && prefix == "/usr" { // Debian's MPICH
		name = "libmpich.so.*"
	}
	for _, file := range slices.Concat(n.Glob(prefix, "lib*/"+name), n.Glob(prefix, "lib/*-linux-gnu*/"+name)) {
		if t, err := n.traceProgram(file); err == nil {
			t.label = n.launcher()
			return t
		}
	}
	return nil
}
