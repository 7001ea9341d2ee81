package depsolve

import (
	"iter"
	"strings"
)

// Relations yields the comma-separated relations of a field.
func Relations(field string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for relation := range strings.SplitSeq(field, ",") {
			if relation = strings.TrimSpace(relation); relation != "" && !yield(relation) {
				return
			}
		}
	}
}
