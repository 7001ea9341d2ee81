package repack

import (
	"path"
	"slices"
	"strings"
)

// interpreter returns the name of the program that runs an executable script, or "".
func (f *placedFile) interpreter() string {
	if len(f.content.lines) == 0 || f.content.Mode&0o111 == 0 {
		return ""
	}
	command, isScript := strings.CutPrefix(f.content.lines[0], "#!")
	for word := range strings.FieldsSeq(command) {
		if name := path.Base(word); isScript && name != "env" && !strings.HasPrefix(word, "-") && !strings.Contains(word, "=") {
			return name
		}
	}
	return ""
}

// wantInterpreters completes Depends for Python scripts, which the vendor often forgets.
func (p *planner) wantInterpreters(d *draft) {
	if p.suite.Has("python3") && slices.ContainsFunc(d.placed, func(file *placedFile) bool { return file.interpreter() == "python3" }) {
		d.wantName("Depends", "python3")
	}
}
