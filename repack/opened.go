package repack

import (
	"path"
	"regexp"
	"slices"
)

// openedLibrary matches where a script hands a library's bare name to the loader.
var openedLibrary = regexp.MustCompile(`(\b(?:CDLL|PyDLL|LoadLibrary|dlopen)\(\s*["']|\bLD_PRELOAD=["']?)([\w.+-]+\.so[\w.]*)`)

// withLibraryPaths spells out the vendor's libraries that a script opens by name, since an interpreter has no RUNPATH for them.
func (index libraryIndex) withLibraryPaths(line string) string {
	return openedLibrary.ReplaceAllStringFunc(line, func(match string) string {
		parts := openedLibrary.FindStringSubmatch(match)
		for _, dir := range index.public {
			name := path.Join(dir, parts[2])
			if isPlainPath(name) && slices.ContainsFunc(index.byName[parts[2]], func(file *placedFile) bool { return file.plan.Path == name }) {
				return parts[1] + name
			}
		}
		return match
	})
}
