package acceptance_test

import (
	"fmt"
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"mofedeb/internal/testkit/repotest"
	"mofedeb/internal/testkit/testenv"
)

// The exported names are a promise, so a change to them has to show in a diff.
func TestTheListOfExportedNamesIsCurrent(t *testing.T) {
	testenv.Current(t, "../../../testdata/api.txt", exportedNames(t))
}

func TestNoReleasedNameIsLost(t *testing.T) {
	released, err := os.ReadFile("../../../testdata/released/1.0.0/api.txt")
	repotest.Check(t, err)
	today := slices.Collect(strings.Lines(exportedNames(t)))
	for line := range strings.Lines(string(released)) {
		if !slices.Contains(today, line) {
			t.Errorf("a released name, type or tag has changed or gone: %s", line)
		}
	}
}

func exportedNames(t *testing.T) string {
	compiled := importer.ForCompiler(token.NewFileSet(), "gc", func(path string) (io.ReadCloser, error) {
		return os.Open(strings.TrimSpace(testenv.Run(t, "go", "list", "-trimpath", "-export", "-f", "{{.Export}}", path)))
	})
	var list strings.Builder
	for _, path := range []string{"aptrepo", "aptrepo/remote", "recipes", "repack", "resolver"} {
		pkg, err := compiled.Import("mofedeb/" + path)
		repotest.Check(t, err)
		for _, name := range pkg.Scope().Names() {
			for _, line := range declarations(pkg.Scope().Lookup(name)) {
				fmt.Fprintf(&list, "%s: %s\n", path, line)
				if strings.Contains(line, "mofedeb/internal") {
					t.Errorf("%s exports an internal type: %s", path, line)
				}
			}
		}
	}
	return list.String()
}

func declarations(object types.Object) (lines []string) {
	if !object.Exported() {
		return nil
	}
	relative := types.RelativeTo(object.Pkg())
	named, isType := object.(*types.TypeName)
	if !isType {
		// The compiler makes up names for some results.
		return []string{regexp.MustCompile(`#\w+ `).ReplaceAllString(types.ObjectString(object, relative), "")}
	}
	if fields, isStruct := named.Type().Underlying().(*types.Struct); isStruct {
		lines = append(lines, "type "+named.Name()+" struct")
		for i := range fields.NumFields() {
			field := fields.Field(i)
			if !field.Exported() {
				continue
			}
			name := named.Name() + "." + field.Name()
			lines = append(lines, "field "+name+" "+types.TypeString(field.Type(), relative))
			// Each tag has a line of its own, so that adding one changes no line.
			for tag := range strings.FieldsSeq(fields.Tag(i)) {
				lines = append(lines, "tag "+name+" "+tag)
			}
		}
	} else {
		lines = append(lines, types.ObjectString(named, relative))
	}
	for method := range named.Type().(*types.Named).Methods() {
		lines = append(lines, declarations(method)...)
	}
	return lines
}
