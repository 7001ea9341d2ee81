package compat

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"testing"

	"mofedeb/internal/testkit/repotest"
)

// leaves calls visit for each plain value of decoded JSON or YAML. index spells the step into a list.
func leaves(path string, value any, index func(int) string, visit func(path string, value any)) {
	switch value := value.(type) {
	case nil:
	case map[string]any:
		for key, member := range value {
			leaves(path+"."+key, member, index, visit)
		}
	case []any:
		for i, element := range value {
			leaves(path+index(i), element, index, visit)
		}
	default:
		visit(path, value)
	}
}

// keys returns the path and type of each value, whatever its place in a list.
func keys(document any) map[string]bool {
	found := map[string]bool{}
	leaves("", document, func(int) string { return "[]" }, func(path string, value any) { found[fmt.Sprintf("%s (%T)", path, value)] = true })
	return found
}

func values(document any) map[string]bool {
	found := map[string]bool{}
	leaves("", document, func(i int) string { return fmt.Sprint([]int{i}) }, func(path string, value any) { found[fmt.Sprintf("%s = %#v", path, value)] = true })
	return found
}

func wantAll(t *testing.T, name string, released, today map[string]bool) {
	t.Helper()
	if len(released) == 0 {
		t.Errorf("%s is empty", name)
	}
	for _, entry := range slices.Sorted(maps.Keys(released)) {
		if !today[entry] {
			t.Errorf("%s has lost %s", name, entry)
		}
	}
}

func decoded(t *testing.T, data []byte) (document any) {
	t.Helper()
	repotest.Check(t, json.Unmarshal(data, &document))
	return document
}

// wantKeys lets today's JSON have other values, and further keys.
func wantKeys(t *testing.T, name string, released, today []byte) {
	t.Helper()
	wantAll(t, name, keys(decoded(t, released)), keys(decoded(t, today)))
}

// wantValues lets today's JSON have further keys, and no other difference.
func wantValues(t *testing.T, name string, released, today []byte) {
	t.Helper()
	wantAll(t, name, values(decoded(t, released)), values(decoded(t, today)))
}

// wantWhole checks that what today's code made of released JSON still holds all of it.
func wantWhole(t *testing.T, name string, released []byte, opened any) {
	t.Helper()
	today, err := json.Marshal(opened)
	repotest.Check(t, err)
	wantValues(t, name, released, today)
}
