package settings

import (
	"bytes"
	"cmp"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// credential matches a login in a URL, and a variable whose name promises a secret.
var credential = regexp.MustCompile(`(?i)://[^/\s]*@|^[^=/]*(token|secret|passw|passphrase|credential|auth(orization)?\b|auth_|key\b)[^=/]*=`)

var errPathUnknown = errors.New("an earlier mofedeb did not record where that file is")

func (s Setting) key() string            { return cmp.Or(s.Key, s.Flag) }
func (s Setting) certificateKey() string { return s.key() + ".der" }
func (s Setting) isZero() bool           { return reflect.ValueOf(s.Value).Elem().IsZero() }

// texts returns a copy of the option's strings.
func (s Setting) texts() []string {
	switch value := s.Value.(type) {
	case *string:
		return []string{*value}
	case *[]string:
		return slices.Clone(*value)
	}
	return nil
}

// take puts the stored form of an option that the user gave into chosen.
func (r Run) take(s Setting, chosen values) (err error) {
	if chosen[s.key()] = nil; s.Certificate {
		chosen[s.certificateKey()] = nil
	}
	if s.isZero() || r.ReadOnly {
		return nil
	}
	texts := s.texts()
	for i := 0; s.Files && i < len(texts); i++ {
		if texts[i], err = filepath.Abs(texts[i]); err != nil {
			return err
		}
	}
	value := s.Value
	switch s.Value.(type) {
	case *string:
		value = texts[0]
	case *[]string:
		public := slices.DeleteFunc(slices.Clone(texts), credential.MatchString)
		if value = public; len(public) < len(texts) {
			r.Progress.Warn("a value of --%s looks like a credential, and the repository is public, so it is not remembered; pass the flag on each run", s.Flag)
		}
	}
	if chosen[s.key()], err = json.Marshal(value); err != nil || !s.Certificate {
		return err
	}
	// A job says better what is wrong with a certificate, and then stores nothing.
	if der, err := readCertificate(texts[0]); err == nil {
		chosen[s.certificateKey()] = der
	}
	return nil
}

// checkFiles makes sure that the files of a recalled option are still what they were.
func (s Setting) checkFiles(known values) error {
	if !s.Files {
		return nil
	}
	for _, name := range s.texts() {
		if !filepath.IsAbs(name) {
			return errPathUnknown
		}
		if _, err := os.Stat(name); err != nil {
			return fmt.Errorf("it is not at hand (%w)", err)
		}
		if stored := known[s.certificateKey()]; s.Certificate && stored != nil {
			if now, _ := readCertificate(name); !same(now, stored) {
				return errors.New("that file no longer holds the certificate that the nodes have enrolled")
			}
		}
	}
	return nil
}

// readCertificate returns a file's certificate as a JSON value, and never the key that a PEM file may hold beside it.
func readCertificate(name string) (json.RawMessage, error) {
	der, err := os.ReadFile(name)
	if err != nil {
		return nil, err
	}
	for block, rest := pem.Decode(der); block != nil; block, rest = pem.Decode(rest) {
		if der = block.Bytes; block.Type == "CERTIFICATE" {
			break
		}
	}
	certificate, err := x509.ParseCertificate(der)
	if err != nil {
		return nil, err
	}
	return json.Marshal(certificate.Raw)
}

// same disregards white space, since the catalog indents what it stores.
func same(a, b json.RawMessage) bool {
	a, _ = json.Marshal(a) // both were parsed or made as JSON
	b, _ = json.Marshal(b)
	return bytes.Equal(a, b)
}

var plainWord = regexp.MustCompile(`^[\w@%+=:,./-]+$`)

// spell writes a stored value as flags.
func spell(flag string, value json.RawMessage) string {
	var texts []string
	var text string
	if json.Unmarshal(value, &texts) != nil && json.Unmarshal(value, &text) != nil {
		return "--" + flag
	}
	if len(texts) == 0 {
		texts = []string{text}
	}
	for i, text := range texts {
		if !plainWord.MatchString(text) {
			text = strconv.Quote(text)
		}
		texts[i] = "--" + flag + " " + text
	}
	return strings.Join(texts, " ")
}
