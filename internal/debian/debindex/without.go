package debindex

import (
	"path"
	"slices"
	"strings"
)

// Without returns the contents less the files of some packages.
func (c *Contents) Without(packages []string) *Contents {
	if c == nil {
		return nil
	}
	return &Contents{tables: c.tables, hidden: slices.Concat(c.hidden, packages)}
}

// visible takes the hidden packages out of the list that ends each line, and skips a line that has no other.
func (c *Contents) visible(each func(rest string) bool) func(rest string) bool {
	if len(c.hidden) == 0 {
		return each
	}
	return func(rest string) bool {
		start := strings.LastIndexByte(rest, '\t') + 1
		owners := slices.DeleteFunc(strings.Split(rest[start:], ","), func(owner string) bool { return slices.Contains(c.hidden, path.Base(owner)) })
		return len(owners) == 0 || each(rest[:start]+strings.Join(owners, ","))
	}
}
