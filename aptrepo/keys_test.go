package aptrepo_test

import (
	"bytes"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"mofedeb/aptrepo"
	"mofedeb/internal/testkit/repotest"
	"mofedeb/internal/testkit/testenv"
	"mofedeb/internal/testkit/testroot"
)

// gnupg gives the test a gpg home of its own, and returns a function that runs gpg there.
func gnupg(t *testing.T) func(args string) string {
	testenv.Need(t, "gpg", "gpg-agent")
	home := t.TempDir()
	repotest.Check(t, os.Chmod(home, 0o700))
	repotest.Check(t, os.WriteFile(home+"/gpg-agent.conf", []byte("s2k-count 65536\n"), 0o600))
	t.Setenv("GNUPGHOME", home)
	t.Cleanup(func() { repotest.Check(t, exec.Command("gpgconf", "--homedir", home, "--kill", "gpg-agent").Run()) })
	return func(args string) string {
		t.Helper()
		return shell(t, home, "gpg --batch --quiet --pinentry-mode loopback --passphrase '' "+args+" 2>log || { cat log; false; }")
	}
}

const longAgo = "--faked-system-time 20240101T000000 "

func TestDefaultKeyIsMadeOnce(t *testing.T) {
	config := t.TempDir()
	t.Setenv("XDG_CONFIG_HOME", config)
	var notes, made []string
	r := repotest.New(t)
	for range 2 {
		var err error
		r.Options.Keys, err = aptrepo.LoadKeys(t.Context(), aptrepo.KeyOptions{Notify: func(note string) { notes = append(notes, note) }})
		repotest.Check(t, err)
		made = append(made, r.Options.Keys.Fingerprints()...)
	}
	if len(notes) != 1 || made[0] != made[1] || shell(t, config, "stat -c %a mofedeb/*") != "600\n" {
		t.Errorf("notes %q, keys %q", notes, made)
	}
	r.Add("24.04-1")
	client(r, "bookworm").Fetch()

	link := filepath.Join(t.TempDir(), "link")
	repotest.Check(t, os.Symlink(config, link))
	r.Dir = link
	_, err := r.TryAdd(repotest.Build("24.04-1"), nil)
	repotest.WantError(t, err, "is inside the repository")
}

// Keys of the kinds that people make with gpg sign from a file and through the agent, for both apts.
func TestKeysFromGnuPG(t *testing.T) {
	gpg := gnupg(t)
	trixie := testroot.New(t, "trixie")
	for _, algorithm := range []string{"ed25519", "rsa2048", "nistp256/ecdsa"} {
		id := algorithm[:7] + "@example.org"
		gpg(fmt.Sprintf("%s --quick-generate-key %s %s cert never", longAgo, id, algorithm))
		fingerprint := fingerprints(gpg, id)[0]
		// sqv refuses a signature that is older than the subkey, or than the latest self-signature.
		gpg(fmt.Sprintf("--faked-system-time 20240601T000000 --quick-add-key %s %s sign never", fingerprint, algorithm))
		gpg(fmt.Sprintf("--faked-system-time 20240701T000000 --quick-add-uid %s other-%s.org", fingerprint, algorithm[:7]))

		r := repotest.New(t)
		for i, options := range []aptrepo.KeyOptions{
			{Agent: []string{fingerprint}},
			{Secret: []byte(gpg("--export-secret-keys " + fingerprint))},
			{Secret: []byte(gpg("--armor --export-secret-subkeys " + fingerprint))},
		} {
			var err error
			r.Options.Keys, err = aptrepo.LoadKeys(t.Context(), options)
			repotest.Check(t, err)
			version := fmt.Sprint("24.04-", i)
			r.Add(version)
			if got := client(r, "bookworm").Fetch(); got != version {
				t.Errorf("%s: apt fetched %s", algorithm, got)
			}
			for _, name := range []string{keyringFile, "dists/bookworm/InRelease", "dists/bookworm/Release", "dists/bookworm/Release.gpg"} {
				trixie.WriteFile("/root/"+filepath.Base(name), []byte(r.Read(name)), 0o644)
			}
			trixie.Run("cd /root; sqv --keyring *keyring.gpg --cleartext --output $(mktemp -u) InRelease; sqv --keyring *keyring.gpg --signature-file Release.gpg Release")
		}
		if debs, _ := filepath.Glob(r.Dir + "/pool/mofed-archive-keyring/*/*"); len(debs) != 1 {
			t.Errorf("%s: one key from three places gave the keyring packages %q", algorithm, debs)
		}
		if packets := gpg("--list-packets " + r.Dir + "/" + keyringFile); strings.Contains(packets, "secret") {
			t.Errorf("the keyring holds a secret:\n%s", packets)
		}
	}
	_, err := aptrepo.LoadKeys(t.Context(), aptrepo.KeyOptions{Agent: []string{"example.org"}})
	repotest.WantError(t, err, "matches 3")
	_, err = aptrepo.LoadKeys(t.Context(), aptrepo.KeyOptions{Agent: []string{"nobody"}})
	repotest.WantError(t, err, "cannot find the secret key")
}

func TestANewSubkeyIsPublishedBeforeItSigns(t *testing.T) {
	gpg := gnupg(t)
	gpg(longAgo + "--quick-generate-key a@example.org ed25519 cert never")
	r := repotest.New(t)
	resignWith := func(id string) (err error) {
		r.Options.Keys, err = aptrepo.LoadKeys(t.Context(), aptrepo.KeyOptions{Agent: []string{id}})
		repotest.Check(t, err)
		return r.Try(func(repository *aptrepo.Repository) error { return repository.Resign(t.Context()) })
	}
	primary := fingerprints(gpg, "a@example.org")[0]
	gpg("--faked-system-time 20240201T000000 --quick-add-key " + primary + " ed25519 sign never")
	repotest.Check(t, resignWith(primary))
	r.Add("24.04-1")
	old := client(r, "bookworm")

	gpg("--faked-system-time 20240301T000000 --quick-add-key " + primary + " ed25519 sign never")
	repotest.WantError(t, resignWith(primary), "new signing subkey")
	repotest.Check(t, resignWith(fingerprints(gpg, primary)[1]))
	old.Fetch()
	upgraded := client(r, "bookworm")
	repotest.WantError(t, resignWith(primary), "subkey", "no longer signs")
	r.Options.DropKeys = true
	repotest.Check(t, resignWith(primary))
	upgraded.Fetch()
}

// fingerprints returns the primary key's, and then the subkeys'.
func fingerprints(gpg func(string) string, id string) []string {
	var found []string
	for line := range strings.Lines(gpg("--with-colons --list-keys " + id)) {
		if fields := strings.Split(line, ":"); fields[0] == "fpr" {
			found = append(found, fields[9])
		}
	}
	return found
}

func TestUnusableKeysAreRefused(t *testing.T) {
	gpg := gnupg(t)
	load := func(secret, passphrase string) (notes []string, err error) {
		_, err = aptrepo.LoadKeys(t.Context(), aptrepo.KeyOptions{
			Secret: []byte(secret), Notify: func(note string) { notes = append(notes, note) },
			Passphrase: func(string) ([]byte, error) { return []byte(passphrase), nil },
		})
		return notes, err
	}
	made := 0
	generate := func(options, kind string) string {
		made++
		gpg(fmt.Sprintf("%s --quick-generate-key k%d@example.org %s", options, made, kind))
		return gpg(fmt.Sprintf("%s --armor --export-secret-keys k%d@example.org", options, made))
	}
	soon := generate("", "ed25519 sign 30d")
	for want, secret := range map[string]string{
		"is only a public key":  gpg("--export k1@example.org"),
		"self-signed with SHA-": generate("--cert-digest-algo SHA1 --allow-weak-key-signatures", "rsa2048 sign never"),
		"RSA with 1024 bits":    generate("", "rsa1024 sign never"),
		"is a DSA key":          generate("", "dsa1024 sign never"),
		"uses the curve":        generate("", "secp256k1 sign never"),
		"expired on 2024-01":    generate(longAgo, "ed25519 sign 1d"),
		"cannot sign":           generate("", "ed25519 cert never"),
		"armor is damaged":      strings.ReplaceAll(soon, "\n", " "),
		"not a usable OpenPGP":  "hello",
	} {
		_, err := load(secret, "")
		repotest.WantError(t, err, want)
	}
	for _, pasted := range []string{soon, strings.ReplaceAll(soon, "\n", "\r\n"), "\ufeff" + soon, strings.ReplaceAll(soon, " ", "\u00a0"),
		"\n  " + strings.ReplaceAll(soon, "\n", "\n  ")} {
		if notes, err := load(pasted, ""); err != nil || len(notes) != 1 || !strings.Contains(notes[0], "expires on") {
			t.Errorf("a key with 30 days left gave %q, %v", notes, err)
		}
	}
	locked := generate("--passphrase sesame", "ed25519 sign never")
	_, err := load(locked, "barley")
	repotest.WantError(t, err, "wrong passphrase")
	_, err = load(locked, "sesame")
	repotest.Check(t, err)
	_, err = aptrepo.LoadKeys(t.Context(), aptrepo.KeyOptions{Files: []string{soon}})
	if repotest.WantError(t, err, "takes the name of a file"); strings.Contains(err.Error(), strings.Fields(soon)[6]) {
		t.Error("the error repeats the key")
	}
}

func TestAnUnknownKeyCannotTakeOver(t *testing.T) {
	t.Parallel()
	r := repotest.New(t)
	r.Add("24.04-1")
	before, old := r.Tree(), client(r, "bookworm")
	r.UseKeys(repotest.KeyFile(t))
	_, err := r.TryAdd(repotest.Build("24.10-1"), nil)
	repotest.WantError(t, err, "its nodes would refuse")
	if !maps.Equal(before, r.Tree()) {
		t.Error("the directory changed")
	}
	var notes bytes.Buffer
	r.Options.ReplaceKeys, r.Options.Notify = true, func(note string) { notes.WriteString(note) }
	r.Resign()
	client(r, "bookworm").Fetch()
	if _, err := old.TryFetch(); err == nil || !strings.Contains(notes.String(), "no longer signs") {
		t.Errorf("after replacing the key: %v, %q", err, &notes)
	}
}

func TestValidUntil(t *testing.T) {
	t.Parallel()
	r := repotest.New(t)
	r.Options.ValidFor = 48 * time.Hour
	r.Add("24.04-1")
	client(r, "bookworm").Fetch()
	refreshed := func() (did bool) {
		r.Do(func(repository *aptrepo.Repository) (err error) {
			did, err = repository.Refresh(t.Context())
			return err
		})
		return did
	}
	r.Options.ValidFor = 0
	if left := time.Until(releaseTime(r, "Valid-Until")); left < 47*time.Hour || left > 48*time.Hour || refreshed() {
		t.Errorf("valid for %s more, or signed again without need", left)
	}

	r.Options.ValidFor = time.Second
	refreshed()
	time.Sleep(time.Until(releaseTime(r, "Valid-Until").Add(1100 * time.Millisecond)))
	_, err := client(r, "bookworm").TryFetch()
	repotest.WantError(t, err, "expired")
	refusedPush(t, r, "signature expired")
	r.Options.ValidFor = 0
	if problems := r.Problems(); len(problems) != 1 || !strings.Contains(problems[0], "expired") || !refreshed() {
		t.Errorf("an expired signature gave %q, or was not renewed", problems)
	}
	r.Options.ValidFor = -1
	if !refreshed() || !releaseTime(r, "Valid-Until").IsZero() {
		t.Error("Valid-Until stayed")
	}
}
