package main

import (
	"strings"
	"testing"
)

func TestASummaryNamesNothingTwiceInARow(t *testing.T) {
	var out strings.Builder
	printGrouped(&out, "Title", []remark{{"a", "first"}, {"a", "second"}, {"b", "third"}, {"c", "third"}})
	if want := "\nTitle:\n  a\n      first\n      second\n  b, c\n      third\n"; out.String() != want {
		t.Errorf("got %q, want %q", out.String(), want)
	}
}
