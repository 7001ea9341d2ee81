package bandwidth

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

func TestParseHosts(t *testing.T) {
	for list, want := range map[string]string{
		"a b,c":                      "a b c",
		"gpu[08-10,3],login1":        "gpu08 gpu09 gpu10 gpu3 login1",
		"r[1-2]n[9-10].ib":           "r1n9.ib r1n10.ib r2n9.ib r2n10.ib",
		"\ufeffa\r\n\r\nA\r\nb\r\n":  "a b",
		"ada@a.example,a.example":    "ada@a.example",
		"192.0.2.[1-2] 2001:db8::17": "192.0.2.1 192.0.2.2 2001:db8::17",
	} {
		if got, err := ParseHosts([]string{list}); err != nil || strings.Join(got, " ") != want {
			t.Errorf("%q: got %v, %v; want %s", list, got, err, want)
		}
	}
	for list, want := range map[string]string{
		"-oProxyCommand=x": "not a host name", "ada@-x": "not a host name", "a;b": "not a host name", "$(x)": "not a host name",
		"a\x1b[2J": `a\x1b[2J`, "a[1": "not a host name", "a[x]": "brackets hold", "a[]": "brackets hold", "a[3-1]": "backwards", " ": "names no host",
		"a[1-999999999]": "more than 10000", "a[1-99][1-99][1-99]": "more than 10000", strings.Repeat("a", 400): "not a host name",
	} {
		if got, err := ParseHosts([]string{list}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, %v; want an error with %q", list, got, err, want)
		}
	}
}

func FuzzParseHosts(f *testing.F) {
	f.Add("ada@r[1-2]n[09-10,12],b")
	f.Fuzz(func(t *testing.T, list string) {
		hosts, err := ParseHosts([]string{list})
		if err != nil {
			return
		}
		if again, err := ParseHosts(hosts); err != nil || !slices.Equal(again, hosts) || len(hosts) > mostHosts {
			t.Errorf("%v became %v, %v", hosts, again, err)
		}
		for _, host := range hosts {
			if withoutUser(host)[0] == '-' || strings.ContainsAny(host, " \n;$`'\"|&<>()*%\\/") {
				t.Errorf("accepted %q", host)
			}
		}
	})
}

func TestFindSelf(t *testing.T) {
	for named, want := range map[string]string{
		"":                        "[gpu1.lab] gpu1.lab",
		"gpu0 GPU1":               "[gpu0 GPU1] GPU1",
		"localhost gpu2 gpu1":     "[gpu1.lab gpu2] gpu1.lab",
		"root@gpu1 gpu1.far gpu2": "[root@gpu1 gpu1.far gpu2] ",
	} {
		if hosts, self := FindSelf(strings.Fields(named), "gpu1.lab"); fmt.Sprint(hosts, " ", self) != want {
			t.Errorf("%q: got %v and %q, want %s", named, hosts, self, want)
		}
	}
}
