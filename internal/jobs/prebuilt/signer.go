package prebuilt

import (
	"context"
	"crypto/sha256"
	"crypto/tls"
	"encoding/binary"
	"encoding/pem"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"mofedeb/internal/debian/chroot"
)

const unsigned = "unsigned"

// describeSigner checks a signing key against its certificate before a long
// compile depends on them, and names the certificate.
func describeSigner(keyFile, certificateFile string) (string, error) {
	if keyFile == "" {
		return unsigned, nil
	}
	key, err := os.ReadFile(keyFile)
	if err != nil {
		return "", err
	}
	certificate, err := os.ReadFile(certificateFile)
	if err != nil {
		return "", err
	}
	if block, _ := pem.Decode(certificate); block == nil {
		certificate = pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate})
	}
	pair, err := tls.X509KeyPair(certificate, key)
	if err != nil {
		return "", fmt.Errorf("cannot sign modules with %s and %s, which must be an unencrypted PEM key and its certificate, in DER or PEM: %w",
			keyFile, certificateFile, err)
	}
	return fmt.Sprintf("certificate %x", sha256.Sum256(pair.Certificate[0])), nil
}

// signScript makes the same signature as the kernel's sign-file, without needing the kernel's headers.
const signScript = `#!/bin/sh
for module in /mofedeb/modules/*.ko; do
	openssl cms -sign -binary -noattr -nocerts -md "$1" -signer /mofedeb/certificate -inkey /mofedeb/key -in "$module" -outform DER -out "$module.p7s"
done`

// sign signs the modules, if there is a key, in a root where none of the vendor's code has run.
func (j *job) sign(ctx context.Context, made compiled, work string) (err error) {
	if j.SignKey == "" {
		return nil
	} else if made.hash == "" {
		return errors.New("this kernel does not check module signatures; go without --sign-key")
	}
	j.Progress.Step("Signing the modules")
	copies := map[int]string{}
	for i, file := range made.files {
		if filepath.Ext(file.Path) == ".ko" {
			copies[i] = filepath.Join(work, strconv.Itoa(i)+".ko")
			if err := os.WriteFile(copies[i], file.Data, 0o644); err != nil {
				return err
			}
		}
	}
	root, err := j.newRoot(ctx, nil, "openssl")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, root.Remove()) }()
	if _, err := root.Output(ctx, chroot.Command{Args: chroot.Shell(signScript, made.hash), Offline: true, Binds: []chroot.Bind{
		{Host: work, Path: "/mofedeb/modules"},
		{Host: j.SignKey, Path: "/mofedeb/key", ReadOnly: true}, {Host: j.SignCertificate, Path: "/mofedeb/certificate", ReadOnly: true},
	}}); err != nil {
		return fmt.Errorf("cannot sign the modules: %w", err)
	}
	for i, module := range copies {
		signature, err := os.ReadFile(module + ".p7s")
		if err != nil {
			return err
		}
		// The kernel's struct module_signature: the type PKCS #7, and the length.
		trailer := binary.BigEndian.AppendUint32([]byte{2: 2, 7: 0}, uint32(len(signature)))
		made.files[i].Data = slices.Concat(made.files[i].Data, signature, trailer, []byte("~Module signature appended~\n"))
	}
	return nil
}
