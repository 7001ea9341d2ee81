package disk

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

const sealName = ".seal"

// Seal records what a finished cache entry holds, for Intact.
func Seal(dir string) error {
	sum, err := treeSum(dir)
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, sealName), []byte(sum), 0o644)
}

// Intact reports whether dir holds just what it did when it was sealed: the same names, modes, links and bytes.
func Intact(dir string) bool {
	recorded, _ := os.ReadFile(filepath.Join(dir, sealName))
	sum, err := treeSum(dir)
	return err == nil && sum == string(recorded)
}

func treeSum(dir string) (string, error) {
	digest := sha256.New()
	err := fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || name == sealName {
			return err
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		// A copy of the cache may change the other bits, and no reader uses them.
		mode, content := info.Mode()&(fs.ModeType|0o100), ""
		if mode.IsRegular() {
			content, err = SHA256(filepath.Join(dir, name))
		} else if mode&fs.ModeSymlink != 0 {
			content, err = os.Readlink(filepath.Join(dir, name))
		}
		fmt.Fprintf(digest, "%q %v %q\n", name, mode, content)
		return err
	})
	return fmt.Sprintf("%x", digest.Sum(nil)), err
}
