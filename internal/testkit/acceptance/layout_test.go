package acceptance_test

import (
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"mofedeb/internal/testkit/repotest"
)

const (
	checkout    = "../../.."
	testSupport = "internal/testkit"
)

// levels maps each folder in the manual's table to its level. Higher ones import lower ones.
type levels map[string]string

func documentedLevels(t *testing.T) levels {
	page, err := os.ReadFile(checkout + "/docs/architecture.md")
	repotest.Check(t, err)
	table := levels{}
	for _, row := range regexp.MustCompile("(?m)^\\| ([0-9]|-) \\| `([a-z/]+)` \\|").FindAllStringSubmatch(string(page), -1) {
		table[row[2]] = row[1]
	}
	return table
}

func (l levels) folderOf(path string) string {
	for folder := range l {
		if strings.HasPrefix(path+"/", folder+"/") {
			return folder
		}
	}
	return ""
}

func TestImportsGoDownTheTableOfFolders(t *testing.T) {
	table, imports := documentedLevels(t), 0
	repotest.Check(t, fs.WalkDir(os.DirFS(checkout), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && (name == "dist" || name == ".git") {
			return fs.SkipDir
		}
		if err != nil || !strings.HasSuffix(name, ".go") || strings.HasSuffix(name, "_test.go") {
			return err
		}
		from := table.folderOf(name)
		if from == "" {
			t.Errorf("%s is in no folder of the table in docs/architecture.md", name)
		}
		file, err := parser.ParseFile(token.NewFileSet(), filepath.Join(checkout, name), nil, parser.ImportsOnly)
		if err != nil {
			return err
		}
		for _, spec := range file.Imports {
			path, ours := strings.CutPrefix(strings.Trim(spec.Path.Value, `"`), "mofedeb/")
			switch to := table.folderOf(path); {
			case !ours || from == to || from == testSupport:
			case to == testSupport:
				t.Errorf("%s is product code, and imports the test support %s", name, path)
			case table[to] >= table[from]:
				t.Errorf("%s (level %s) imports %s (level %s)", name, table[from], path, table[to])
			default:
				imports++
			}
		}
		return nil
	}))
	if imports == 0 {
		t.Error("no import was checked")
	}
}

func TestEachFolderOfTheTableExists(t *testing.T) {
	for folder := range documentedLevels(t) {
		if _, err := os.Stat(filepath.Join(checkout, folder)); err != nil {
			t.Errorf("docs/architecture.md lists a folder that is gone: %v", err)
		}
	}
}
