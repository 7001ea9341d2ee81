package aptrepo

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"mofedeb/aptrepo/internal/repostore"
)

// standInURL is published where the real one is unknown and the output must not depend on the directory's path.
const standInURL = "file:/srv/mofedeb"

// Instructions returns the shell lines that make a node follow a distribution, such as bookworm or bookworm-24.10.
// They hold the public keys, so the node trusts nothing that it fetches.
func (r *Repository) Instructions(distribution string) string {
	keyring := r.catalog.Keyring.Public
	if r.options.Keys != nil {
		keyring = r.options.Keys.keyring()
	}
	return instructions(cmp.Or(r.settings().URL, r.localURL()), distribution, keyring)
}

// InstallLine returns the command with which root sets up a node that has mofedeb.
func (r *Repository) InstallLine() string {
	return installLine(cmp.Or(r.settings().URL, r.localURL()), r.catalog.Keyring)
}

// A repository's URL holds nothing that a shell would expand, but for the brackets of an IPv6 address.
func installLine(base string, keyring repostore.Keyring) string {
	if strings.ContainsAny(base, "[]") {
		base = "'" + base + "'"
	}
	return "mofedeb install " + base + " --fingerprint " + keyring.Fingerprints[0]
}

// Pasteable makes one command of shell lines, in which as_root stands for sudo. The shell reads it whole before
// a prompt can take a line of it for an answer. It stops at the first failure, and needs no sudo if root runs it.
func Pasteable(lines string) string {
	return "(\nset -e\n" + `as_root() { if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi; }` + "\n" + lines + ")\n"
}

// PinInstructions returns the shell lines that move all of a node's packages to one build, up or down, and hold them there.
func (b Build) PinInstructions() string { return Pasteable(b.Pin("") + FollowPin) }

// FollowPin is the line, for Pasteable, that moves a node to what its pin says.
const FollowPin = "as_root apt update && as_root apt full-upgrade --allow-downgrades\n"

// PinFile holds a node's pin.
const PinFile = "/etc/apt/preferences.d/mofedeb"

// Pin returns the lines, for Pasteable, that write PinFile. exceptions are stanzas of apt_preferences(5) that take precedence.
func (b Build) Pin(exceptions string) string {
	return fmt.Sprintf("as_root tee %s >/dev/null <<'EOF'\n%sPackage: mofed-*\nPin: version /\\+mofedeb%s~/\nPin-Priority: 1001\nEOF\n",
		PinFile, exceptions, regexp.QuoteMeta(b.Revision))
}

func (r *Repository) localURL() string {
	var escaped strings.Builder
	for _, b := range []byte(filepath.ToSlash(r.dir)) {
		if unsafeInURL(rune(b)) || b == '%' || b == '@' {
			fmt.Fprintf(&escaped, "%%%02X", b)
		} else {
			escaped.WriteByte(b)
		}
	}
	return "file:" + escaped.String()
}

// publishedURL is the URL for the files inside the repository.
func (r *Repository) publishedURL() string {
	if r.options.Time.IsZero() {
		return cmp.Or(r.settings().URL, r.localURL())
	}
	return cmp.Or(r.settings().URL, standInURL)
}

func instructions(base, distribution string, keyring []byte) string {
	var encoded strings.Builder
	for line := range slices.Chunk(keyring, 57) { // 76 characters, as base64 writes them
		encoded.WriteString(base64.StdEncoding.EncodeToString(line) + "\n")
	}
	// apt verifies signatures as the user _apt, who must be able to read the keyring.
	// The node names its architecture, or apt would also take the packages of a foreign one, whose revisions differ.
	const sources = "/etc/apt/sources.list.d/" + repostore.SourcesName
	return Pasteable(fmt.Sprintf("as_root sh -c 'umask 022; base64 -d >/%s' <<'EOF'\n%sEOF\n", keyringPath, &encoded) +
		fmt.Sprintf("as_root sh -c 'umask 022; cat >%s' <<EOF\n%sArchitectures: $(dpkg --print-architecture)\nEOF\n", sources, sourcesStanza(base, distribution)) +
		fmt.Sprintf("as_root apt update && as_root apt install %s\n", keyringPackageName))
}

func sourcesStanza(base, distribution string) string {
	return fmt.Sprintf("Types: deb\nURIs: %s\nSuites: %s\nComponents: %s\nSigned-By: /%s\n", base, distribution, component, keyringPath)
}

// sourcesFile enables only the suite that was published first, since a node runs one.
func sourcesFile(base string, catalog *repostore.Catalog) []byte {
	var stanzas []string
	for _, dist := range distributions(catalog) {
		switch {
		case len(stanzas) == 0:
			stanzas = append(stanzas, sourcesStanza(base, dist.name))
		case dist.name == dist.suite:
			stanzas = append(stanzas, "# Enable the one stanza that matches the node's Debian release.\nEnabled: no\n"+sourcesStanza(base, dist.name))
		}
	}
	text := strings.Join(stanzas, "\n")
	if catalog.Settings.URL == "" {
		text = "# Set URIs to where this node finds the repository; mofedeb's --url does that for you.\n" + text
	}
	return []byte(text)
}

func (c *change) writeFrontFiles(base string) error {
	page, err := c.page(base)
	if err != nil {
		return err
	}
	return cmp.Or(
		c.put(repostore.KeyringName, c.next.Keyring.Public),
		c.put(repostore.SourcesName, sourcesFile(base, c.next)),
		c.put(repostore.PageName, page))
}
