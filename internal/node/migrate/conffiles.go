package migrate

import (
	"crypto/md5"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	"mofedeb/internal/debian/fspath"
	"mofedeb/internal/debian/system"
	"mofedeb/recipes"
)

// An edit is a conffile of a vendor package that the site has changed. Removing the package leaves the file in place.
type edit struct {
	Path        string `json:"path"`
	Package     string `json:"package"`
	Counterpart string `json:"counterpart,omitempty"`
	Shipped     string `json:"shipped_md5"`
}

// conffiles returns the MD5 with which a package shipped each of its conffiles.
func conffiles(p system.Package) map[string]string {
	sums := map[string]string{}
	for line := range strings.Lines(p.Control.Get("Conffiles")) {
		line = strings.TrimSpace(line)
		if at := strings.LastIndexByte(line, ' '); at > 0 && len(line)-at-1 == 2*md5.Size && line[0] == '/' {
			sums[line[:at]] = line[at+1:]
		}
	}
	return sums
}

// EditedConffiles returns the conffiles of a package that the site has changed on this machine.
func EditedConffiles(p system.Package) []string {
	shipped := conffiles(p)
	return slices.DeleteFunc(slices.Sorted(maps.Keys(shipped)), func(name string) bool { return !changed(os.DirFS("/"), name, shipped[name]) })
}

// changed is false for a file that is gone, or that only root can read and we are not.
func changed(files fs.FS, name, shipped string) bool {
	data, err := fs.ReadFile(files, name[1:])
	return err == nil && fmt.Sprintf("%x", md5.Sum(data)) != shipped
}

// destination finds the counterpart's conffile that takes the place of the edited one, or returns "".
func (e edit) destination(book *recipes.Book, ours map[string]string) string {
	dir, base := path.Split(e.Path)
	candidates := []string{e.Path, "/etc/mofed" + strings.TrimPrefix(e.Path, "/etc"), dir + "mofed-" + base}
	for _, recipe := range book.For(e.Package, "", "") {
		if recipes.MatchesFile(e.Path, recipe.Drop...) {
			return "" // A file of ours with a like name serves another purpose.
		}
		for _, move := range recipe.Move {
			if fspath.Within(e.Path, move.From) {
				candidates = append(candidates, move.To+e.Path[len(move.From):])
			}
		}
	}
	for _, name := range candidates {
		if ours[name] != "" {
			return name
		}
	}
	// The node does not have the site's recipes, but the content gives their moves away.
	var same []string
	for name, sum := range ours {
		if sum == e.Shipped {
			same = append(same, name)
		}
	}
	if len(same) == 1 {
		return same[0]
	}
	return ""
}

// carry gives the edit to the installed counterpart, and says what became of it. As when dpkg
// keeps a conffile, the packaged version stays beside it.
func (e edit) carry(book *recipes.Book, status system.Status) (string, error) {
	counterpart, _ := status.Find(e.Counterpart)
	ours := conffiles(counterpart)
	to := e.destination(book, ours)
	edited, err := os.ReadFile(e.Path)
	switch {
	case os.IsNotExist(err):
		return fmt.Sprintf("warning: %s was edited, and a package's script has removed it; look for %[1]s.dpkg-*", e.Path), nil
	case err != nil:
		return "", err
	case to == "" && !usedBy(status, e.Path):
		return fmt.Sprintf("warning: your edits stay in %s, but no installed package has that file or a counterpart of it", e.Path), nil
	case to == "" || !changed(os.DirFS("/"), to, fmt.Sprintf("%x", md5.Sum(edited))):
		return fmt.Sprintf("Your edits to %s are kept.", e.Path), nil
	case changed(os.DirFS("/"), to, ours[to]):
		return fmt.Sprintf("warning: %s reads %s, which was edited too; merge your edits from %s by hand", e.Counterpart, to, e.Path), nil
	}
	info, err := os.Stat(e.Path)
	if err != nil {
		return "", err
	}
	packaged, err := os.ReadFile(to)
	if err == nil {
		err = save(to+".dpkg-dist", packaged, 0o644)
	}
	if err == nil {
		err = save(to, edited, info.Mode().Perm())
	}
	return fmt.Sprintf("Copied your %s to %s, which %s reads.", e.Path, to, e.Counterpart), err
}

func usedBy(status system.Status, conffile string) bool {
	for _, p := range status.Installed() {
		if conffiles(p)[conffile] != "" {
			return true
		}
	}
	return false
}
