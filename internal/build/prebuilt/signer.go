package prebuilt

import (
	"crypto/sha256"
	"crypto/tls"
	"encoding/pem"
	"fmt"
	"os"
)

// describeSigner checks a signing key against its certificate before a long
// compile depends on them, and names the certificate.
func describeSigner(keyFile, certificateFile string) (string, error) {
	if keyFile == "" {
		return "unsigned", nil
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
