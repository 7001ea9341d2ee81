package pipeline

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"mofedeb/resolver"
)

// proved is a build that has passed the proof.
type proved struct {
	written
	proof *resolver.Proof
}

// prove checks what was written, and the keyring package that the repository adds.
func (b written) prove(ctx context.Context) (proved, error) {
	b.Progress.Step("Proving that nothing of Debian's is removed, overwritten or shadowed")
	keyring, err := b.repository.KeyringPackage()
	if err != nil {
		return proved{}, err
	}
	packages := []resolver.Package{{Control: keyring.Control, UserSpace: true}}
	for _, file := range keyring.Files {
		packages[0].Files = append(packages[0].Files, resolver.File{Path: "/" + strings.TrimPrefix(file, "/")})
	}
	for _, w := range slices.Concat(b.packages, b.tool) {
		packages = append(packages, w.Package)
	}
	proof, err := b.suite.Prove(ctx, packages, resolver.ProofOptions{With: b.With})
	if err != nil {
		return proved{}, err
	}
	for _, note := range proof.Notes {
		b.Progress.Note("%s", note)
	}
	if err := proof.Err(); err != nil {
		return proved{}, fmt.Errorf("cannot publish: %w", err)
	}
	return proved{b, proof}, nil
}

func proofSentences(proof *resolver.Proof) (sentences []string) {
	for _, check := range proof.Checks {
		if check.Skipped {
			sentences = append(sentences, "Not checked: "+check.Claim)
		} else {
			sentences = append(sentences, fmt.Sprintf("%s (%d cases)", check.Claim, check.Cases))
		}
	}
	return append(sentences, proof.Notes...)
}
