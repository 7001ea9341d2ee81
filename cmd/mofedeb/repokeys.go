package main

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/urfave/cli/v2"
	"golang.org/x/term"

	"mofedeb/aptrepo"
)

// Secrets have no flags, because any user can read a command line.
const (
	keyVariable        = "MOFEDEB_SIGNING_KEY"
	passphraseVariable = "MOFEDEB_PASSPHRASE"
)

// keyFlags choose the signing keys.
func keyFlags() []cli.Flag {
	return []cli.Flag{
		&cli.StringSliceFlag{Name: "key", TakesFile: true, KeepSpace: true,
			Usage: "sign with the OpenPGP secret key in `FILE`; repeat it to rotate keys (default: $" + keyVariable + ", or a key made once in $XDG_CONFIG_HOME/mofedeb)"},
		&cli.StringSliceFlag{Name: "gpg-key", Usage: "sign through gpg-agent with the key `ID`, which may be on a token"},
		&cli.StringFlag{Name: "passphrase-file", TakesFile: true, Usage: "unlock keys with the first line of `FILE` (default: $" + passphraseVariable + ", or ask)"},
	}
}

// repositoryFlags are keyFlags and the settings that a repository remembers.
func repositoryFlags() []cli.Flag {
	return append(keyFlags(),
		&cli.StringFlag{Name: "url", Usage: "the `URL` where nodes find the repository; it is remembered"},
		&cli.IntFlag{Name: "keep", DefaultText: "3", Usage: "offer the newest `N` releases of each series; it is remembered"},
		&cli.StringFlag{Name: "valid-for", DefaultText: "forever", Usage: "have nodes refuse a signature after `PERIOD`, such as 14d, 36h or forever; it is remembered"})
}

// repositoryOptions loads the keys, and reads the settings of repositoryFlags and
// SOURCE_DATE_EPOCH. keyFiles are used if no flag names a key.
func repositoryOptions(c *cli.Context, keyFiles ...string) (options aptrepo.Options, err error) {
	options = aptrepo.Options{URL: c.String("url"), Keep: c.Int("keep"), Notify: notifier(c)}
	if c.IsSet("keep") && options.Keep < 1 {
		return options, usagef(c, "--keep must be at least 1")
	}
	if c.IsSet("valid-for") {
		if options.ValidFor, err = parsePeriod(c.String("valid-for")); err != nil {
			return options, usagef(c, "--valid-for: %v", err)
		}
	}
	unsetOwnSettings(c, &options)
	if options.Time, err = sourceDate(c); err != nil {
		return options, err
	}
	if err := options.Validate(); err != nil {
		return options, usagef(c, "%v", err)
	}
	options.Keys, err = loadKeys(c, keyFiles)
	return options, err
}

// sourceDate returns SOURCE_DATE_EPOCH, or the zero time.
func sourceDate(c *cli.Context) (time.Time, error) {
	epoch := os.Getenv("SOURCE_DATE_EPOCH")
	if epoch == "" {
		return time.Time{}, nil
	}
	seconds, err := strconv.ParseUint(epoch, 10, 32)
	if err != nil {
		return time.Time{}, usagef(c, "SOURCE_DATE_EPOCH is %q, not a number of seconds since 1970", epoch)
	}
	return time.Unix(int64(seconds), 0).UTC(), nil
}

// parsePeriod returns a negative duration for no limit.
func parsePeriod(text string) (time.Duration, error) {
	if text == "forever" || text == "0" {
		return -1, nil
	}
	period, err := time.ParseDuration(text)
	if days, ok := strings.CutSuffix(text, "d"); ok {
		var count uint64
		count, err = strconv.ParseUint(days, 10, 16)
		period = time.Duration(count) * 24 * time.Hour
	}
	if err != nil || period < time.Second {
		return 0, fmt.Errorf("%q is not a period such as 14d, 36h or forever", text)
	}
	return period, nil
}

// namedKeys reads where the user's keys are. keyFiles are used if no flag names one.
func namedKeys(c *cli.Context, keyFiles ...string) (aptrepo.KeyOptions, error) {
	options := aptrepo.KeyOptions{
		Files: c.StringSlice("key"), Agent: c.StringSlice("gpg-key"), Notify: notifier(c),
		Passphrase: func(fingerprint string) ([]byte, error) { return passphrase(c, fingerprint) },
	}
	if slices.Contains(options.Agent, "") { // gpg would take any key
		return options, usagef(c, "--gpg-key is empty; give it the key's fingerprint")
	}
	if len(options.Files)+len(options.Agent) == 0 {
		options.Files = keyFiles
	}
	if secret, set := os.LookupEnv(keyVariable); set && len(options.Files)+len(options.Agent) == 0 {
		// A CI job that was denied its secrets must not sign with a key made on the spot, nor skip a check.
		if options.Secret = []byte(strings.TrimSpace(secret)); len(options.Secret) == 0 {
			return options, errors.New(keyVariable + " is set but empty; give it the key, or unset it")
		}
	}
	return options, nil
}

func loadKeys(c *cli.Context, keyFiles []string) (*aptrepo.Keys, error) {
	options, err := namedKeys(c, keyFiles...)
	if err != nil {
		return nil, err
	}
	keys, err := aptrepo.LoadKeys(c.Context, options)
	// Child processes, especially a source package's build, must not inherit these secrets.
	return keys, errors.Join(err, os.Unsetenv(keyVariable), os.Unsetenv(passphraseVariable))
}

func passphrase(c *cli.Context, fingerprint string) ([]byte, error) {
	if file := c.String("passphrase-file"); file != "" {
		text, err := os.ReadFile(file)
		line, _, _ := bytes.Cut(bytes.TrimPrefix(text, []byte("\ufeff")), []byte("\n"))
		return bytes.TrimSuffix(line, []byte("\r")), err
	}
	if phrase := os.Getenv(passphraseVariable); phrase != "" {
		return []byte(phrase), nil
	}
	if !term.IsTerminal(int(os.Stdin.Fd())) {
		return nil, fmt.Errorf("key %s needs a passphrase; set %s or pass --passphrase-file", fingerprint, passphraseVariable)
	}
	fmt.Fprintf(c.App.ErrWriter, "Passphrase for key %s: ", fingerprint)
	defer fmt.Fprintln(c.App.ErrWriter)
	return term.ReadPassword(int(os.Stdin.Fd()))
}

// trustFlags name keys to verify with. otherwise is help text that says which keys are used by default.
func trustFlags(otherwise string) []cli.Flag {
	return []cli.Flag{
		&cli.StringSliceFlag{Name: "key", TakesFile: true, KeepSpace: true,
			Usage: "require a signature by a key in `FILE`, public or secret (default: $" + keyVariable + ", or " + otherwise + ")"},
		&cli.StringSliceFlag{Name: "gpg-key", Usage: "require a signature by your key `ID` in gpg"},
	}
}

// ownKeys returns the keys that the user would sign with, to verify with. There may be none.
func ownKeys(c *cli.Context, keyFiles ...string) ([][]byte, error) {
	options, err := namedKeys(c, keyFiles...)
	if err != nil {
		return nil, err
	}
	return options.Trusted(c.Context)
}

// givenKeys is ownKeys without the default key, for a command that also serves other people's repositories.
func givenKeys(c *cli.Context) ([][]byte, error) {
	if _, set := os.LookupEnv(keyVariable); !set && !c.IsSet("key") && !c.IsSet("gpg-key") {
		return nil, nil
	}
	return ownKeys(c)
}

func notifier(c *cli.Context) func(string) {
	return func(line string) { fmt.Fprintln(c.App.ErrWriter, line) }
}
