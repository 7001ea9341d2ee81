package control

import (
	"math/rand/v2"
	"os/exec"
	"strings"
	"testing"

	"mofedeb/internal/testkit/testenv"
)

func TestEditingKeepsOtherFieldsBytes(t *testing.T) {
	const description = "Description:  short\n long\n .\n\t  indented \n"
	p, err := ParseOne([]byte("package: a\nDepends:b\n" + description))
	if err != nil {
		t.Fatal(err)
	}
	original := p
	p.Set("Package", "c")
	p.Delete("DEPENDS")
	p.Set("Note", "one\nEssential: yes\n\nthree")
	if want := "Package: c\n" + description + "Note: one\n Essential: yes\n .\n three\n"; p.String() != want {
		t.Errorf("got %q, want %q", p, want)
	}
	if original.Get("Package") != "a" || original.Get("Depends") != "b" {
		t.Errorf("the copy changed: %q", original)
	}
}

func TestParse(t *testing.T) {
	all, err := Parse([]byte("\ufeff# note\r\nA: 1\r\n \t\r\n\r\nB:\r\n x\r\n y"))
	if err != nil || len(all) != 2 || all[0].Get("a") != "1" || all[1].Get("B") != "\n x\n y" {
		t.Errorf("got %q, %v", all, err)
	}
	for text, want := range map[string]string{" x": "line 1 is indented", "A: 1\na: 2": "line 2 repeats", "A: 1\n<html>": "line 2 is not", "A: \x00": "control character"} {
		if _, err := Parse([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func TestRelations(t *testing.T) {
	for text, want := range map[string]string{
		"a(>=0:1)|\n b:any , c (< 2),": "a (>= 0:1) | b:any, c (<= 2)",
		"a (>1), b ( << 1~ ), c (=1)":  "a (>= 1), b (<< 1~), c (= 1)",
	} {
		if got, err := ParseRelations(text); err != nil || got.String() != want {
			t.Errorf("%q: got %q, %v", text, got, err)
		}
	}
	for _, text := range []string{"a b", "a (1)", "a (>= )", "a | ", "${shlibs:Depends}", "a (>= 1) [amd64]", "$(id)", "a (== 1;)"} {
		if got, err := ParseRelations(text); err == nil {
			t.Errorf("%q was read as %q", text, got)
		}
	}
}

func TestBoundsAgreeWithDpkg(t *testing.T) {
	testenv.Need(t, "dpkg")
	random := rand.New(rand.NewPCG(1, 2))
	version := func() string {
		pieces := []string{"0", "1", "10", ".", "~", "+", "mlnx", "-1", ".105"}
		text := "1"
		for range random.IntN(4) {
			text += pieces[random.IntN(len(pieces))]
		}
		return text
	}
	for range 150 {
		have, bound := version(), Relation{Name: "a", Operator: []string{"<<", "<=", "=", ">=", ">>"}[random.IntN(5)], Version: version()}
		if want := exec.Command("dpkg", "--compare-versions", have, bound.Operator, bound.Version).Run() == nil; bound.Allows(have) != want {
			t.Errorf("%s against %s: dpkg says %v", have, bound, want)
		}
	}
}

func TestIdentityRefusesWhatCouldBecomeAPathOrCode(t *testing.T) {
	for _, bad := range [][3]string{{"../a", "1", "all"}, {"a;b", "1", "all"}, {"a", "1/2", "all"}, {"a", "1'", "all"}, {"a", "", "all"}, {"a", "1", "../x"}} {
		if New("Package", bad[0], "Version", bad[1], "Architecture", bad[2]).CheckIdentity() == nil {
			t.Errorf("accepted %q", bad)
		}
	}
}

func FuzzParagraph(f *testing.F) {
	f.Add("A: 1\n b\n\nC:\n", "x\n\nB: y")
	f.Fuzz(func(t *testing.T, text, value string) {
		all, _ := Parse([]byte(text))
		for _, p := range all {
			p.Set("Fuzz", value)
			again, err := ParseOne(p.Bytes())
			if len(p.fields) > 0 && len(p.fields) <= maxFields && (err != nil || again.String() != p.String()) {
				t.Errorf("%q was read back as %q, %v", p, again, err)
			}
		}
	})
}

func FuzzRelations(f *testing.F) {
	f.Add("a (>= 1) | b:any, c (< 2)")
	f.Fuzz(func(t *testing.T, text string) {
		if parsed, err := ParseRelations(text); err == nil {
			if again, err := ParseRelations(parsed.String()); err != nil || again.String() != parsed.String() {
				t.Errorf("%q was read back as %q, %v", parsed, again, err)
			}
		}
	})
}
