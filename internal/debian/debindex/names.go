package debindex

import (
	"path"
	"strings"
)

// Endings returns what follows prefix in the names of a directory's files that start with it.
func (c *Contents) Endings(dir, prefix string) (endings []string) {
	for _, spelling := range spellings(path.Clean(dir)) {
		c.find(spelling+"/"+prefix, func(rest string) bool {
			if ending, _, _ := strings.Cut(rest, "\t"); !strings.Contains(ending, "/") {
				endings = append(endings, ending)
			}
			return true
		})
	}
	return endings
}
