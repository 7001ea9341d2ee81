package acceptance_test

import (
	"fmt"
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"os"
	"regexp"
	"strings"
	"testing"

	"mofedeb/internal/testkit/repotest"
	"mofedeb/internal/testkit/testenv"
)

// The exported names are a promise, so a change to them has to show in a diff.
func TestTheListOfExportedNamesIsCurrent(t *testing.T) {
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
	testenv.Current(t, "../../../testdata/api.txt", list.String())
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
		for field := range fields.Fields() {
			if field.Exported() {
				lines = append(lines, "field "+named.Name()+"."+field.Name()+" "+types.TypeString(field.Type(), relative))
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
