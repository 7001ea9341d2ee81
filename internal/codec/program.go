package codec

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"

	"golang.org/x/sys/unix"
)

// programReader reads the output of a decompressing program.
type programReader struct {
	output  *os.File
	command *exec.Cmd
	wait    func() error
}

func newProgramReader(input io.Reader, program string, args ...string) (io.ReadCloser, error) {
	output, sink, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer sink.Close()
	// A larger pipe means fewer context switches; the default works too.
	_, _ = unix.FcntlInt(sink.Fd(), unix.F_SETPIPE_SZ, 1<<20)
	var complaint bytes.Buffer
	command := exec.Command(program, args...)
	command.Env = []string{"LC_ALL=C"} // XZ_OPT must not change what is read
	command.Stdin, command.Stdout, command.Stderr = input, sink, &complaint
	if err := command.Start(); err != nil {
		output.Close()
		return nil, err
	}
	return &programReader{output, command, sync.OnceValue(func() error {
		err := command.Wait()
		message := strings.TrimPrefix(strings.TrimSpace(complaint.String()), program+": (stdin): ")
		switch {
		case err == nil || message == "":
			return err
		case strings.Contains(message, "Unexpected end of input"):
			return io.ErrUnexpectedEOF
		}
		first, _, _ := strings.Cut(message, "\n")
		return fmt.Errorf("xz: %s", first)
	})}, nil
}

func (r *programReader) Read(p []byte) (int, error) {
	n, err := r.output.Read(p)
	if errors.Is(err, io.EOF) {
		if failure := r.wait(); failure != nil {
			return n, failure
		}
	}
	return n, err
}

// Close stops the program. Faults in the data are reported by Read.
func (r *programReader) Close() error {
	_ = r.command.Process.Kill()
	_ = r.wait()
	return r.output.Close()
}
