package signing

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"strings"
	"time"

	"github.com/ProtonMail/go-crypto/openpgp/packet"
)

// FromAgent returns the key that gpg knows as id. It signs through gpg and its
// agent, which ask for any passphrase or PIN, so the secret can stay on a token.
func FromAgent(ctx context.Context, id string) (*Key, error) {
	if _, err := gpg(ctx, nil, "--list-secret-keys", "--", id); err != nil {
		return nil, fmt.Errorf("cannot find the secret key %q: %w", id, err)
	}
	public, err := gpg(ctx, nil, "--export-options", "export-minimal", "--export", "--", id)
	if err != nil {
		return nil, err
	}
	entities, err := readEntities(public)
	if err != nil {
		return nil, fmt.Errorf("gpg's key %q: %w", id, err)
	}
	if len(entities) > 1 {
		return nil, fmt.Errorf("%q matches %d of gpg's keys; name one by its fingerprint", id, len(entities))
	}
	entity := entities[0]
	// Naming a subkey chooses it: the others may be on tokens that are not plugged in.
	vetted := *entity
	for i, subkey := range entity.Subkeys {
		hex := strings.ToUpper(strings.TrimSuffix(strings.TrimPrefix(id, "0x"), "!"))
		if len(hex) >= 16 && strings.HasSuffix(fingerprint(subkey.PublicKey), hex) {
			vetted.Subkeys = entity.Subkeys[i : i+1]
		}
	}
	key, signer, err := newKey(&vetted, time.Now())
	if err != nil {
		return nil, err
	}
	if key.Public, err = certificate(entity); err != nil {
		return nil, err
	}
	key.sign = func(ctx context.Context, data []byte, kind packet.SignatureType, at time.Time) ([]byte, error) {
		mode := "--no-textmode"
		if kind == packet.SigTypeText {
			mode = "--textmode"
		}
		return gpg(ctx, data, "--local-user", fingerprint(signer.PublicKey)+"!", "--digest-algo", "SHA512",
			"--faked-system-time", fmt.Sprintf("%d!", at.Unix()), mode, "--detach-sign")
	}
	return key, nil
}

func gpg(ctx context.Context, stdin []byte, args ...string) ([]byte, error) {
	cmd := exec.CommandContext(ctx, "gpg", append([]string{"--batch", "--quiet", "--no-armor"}, args...)...)
	var stderr bytes.Buffer
	cmd.Stdin, cmd.Stderr = bytes.NewReader(stdin), &stderr
	out, err := cmd.Output()
	if errors.Is(err, exec.ErrNotFound) {
		return nil, errors.New("gpg is not installed; install the gpg and gpg-agent packages")
	}
	if err != nil {
		return nil, fmt.Errorf("%s (%w)", bytes.TrimSpace(stderr.Bytes()), err)
	}
	return out, nil
}
