package linetable

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func write(t testing.TB, lines []string) []byte {
	var file bytes.Buffer
	w := NewWriter(&file)
	for _, line := range lines {
		if err := w.Add([]byte(line)); err != nil {
			t.Fatal(err)
		}
	}
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
	return file.Bytes()
}

func TestFindsWhatAScanFindsInAnyOrder(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	shuffled := make([]string, 20000)
	for i := range shuffled {
		shuffled[i] = fmt.Sprintf("usr/%x/%x", random.IntN(300), random.Uint32())
	}
	sorted := slices.Sorted(slices.Values(shuffled))
	for name, lines := range map[string][]string{
		"sorted": sorted, "shuffled": shuffled, "two runs": slices.Concat(sorted[9000:], sorted[:9000]), "empty": nil,
	} {
		file := write(t, lines)
		table, err := Open(bytes.NewReader(file), int64(len(file)))
		if err != nil {
			t.Fatal(err)
		}
		prefixes := []string{"", "a", "zzz", sorted[0], sorted[len(sorted)-1]}
		for _, b := range table.blocks {
			prefixes = append(prefixes, b.least, b.greatest, b.least[:6], b.greatest+"x")
		}
		for _, prefix := range prefixes {
			var got, want []string
			if err := table.Find(prefix, func(rest string) bool { got = append(got, prefix+rest); return true }); err != nil {
				t.Fatal(err)
			}
			for _, line := range lines {
				if strings.HasPrefix(line, prefix) {
					want = append(want, line)
				}
			}
			slices.Sort(got)
			if slices.Sort(want); !slices.Equal(got, want) {
				t.Errorf("%s: %q finds %d lines, want %d", name, prefix, len(got), len(want))
			}
		}
	}
}

func FuzzOpen(f *testing.F) {
	f.Add(write(f, []string{"a", "b"}))
	f.Add([]byte("short"))
	f.Fuzz(func(t *testing.T, file []byte) {
		table, err := Open(bytes.NewReader(file), int64(len(file)))
		if err != nil {
			return
		}
		for _, b := range table.blocks {
			if b.offset+b.size > int64(len(file)) {
				t.Fatalf("a block ends at %d of %d", b.offset+b.size, len(file))
			}
		}
	})
}
