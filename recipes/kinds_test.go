package recipes

import "testing"

func TestANameThatSaysUserSpaceSelectsNoDriver(t *testing.T) {
	book, err := Load()
	if err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]Kind{
		"doca-networking-userspace": UserMeta, "doca-networking-user-only": UserMeta, "doca-ofed-userspace": UserMeta,
		"mlnx-ofed-all-user-only": UserMeta, "doca-networking-runtime": Meta,
	} {
		if got, _ := book.For(name, "", "").Last(func(r Recipe) bool { return r.Kind != "" }); got.Kind != want {
			t.Errorf("%s is of kind %q, not %q", name, got.Kind, want)
		}
	}
}
