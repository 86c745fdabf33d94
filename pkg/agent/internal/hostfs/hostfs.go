// Package hostfs is the only way in which the agent reads the host. Paths are
// the host's own; absolute links resolve inside the root, and nothing escapes it.
package hostfs

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	securejoin "github.com/cyphar/filepath-securejoin"
)

// MaxFileBytes is the most that is read of one file.
const MaxFileBytes = 1 << 20

// ErrTooLarge reports a file beyond MaxFileBytes.
var ErrTooLarge = errors.New("larger than the limit of 1 MiB")

// Root is the folder at which the host's / is seen.
type Root struct{ dir string }

// New returns the Root at dir, which need not exist yet.
func New(dir string) (Root, error) {
	absolute, err := filepath.Abs(dir)
	return Root{dir: absolute}, err
}

// Dir returns the folder.
func (r Root) Dir() string { return r.dir }

// Resolve returns the host path with every link followed. The path need not exist.
func (r Root) Resolve(path string) (string, error) {
	joined, err := securejoin.SecureJoin(r.dir, path)
	if err != nil {
		return "", err
	}
	relative, err := filepath.Rel(r.dir, joined)
	return filepath.Join("/", relative), err
}

// within calls use with a link-free path below an os.Root, which refuses to
// leave the root even if a link appears after the path was resolved.
func within[T any](r Root, operation, path string, use func(*os.Root, string) (T, error)) (result T, err error) {
	defer func() {
		if pathErr := (*fs.PathError)(nil); errors.As(err, &pathErr) {
			err = pathErr.Err
		}
		if errors.Is(err, syscall.ENOTDIR) {
			err = syscall.ENOENT
		}
		if err != nil {
			err = &fs.PathError{Op: operation, Path: filepath.Join(r.dir, path), Err: err}
		}
	}()
	resolved, err := r.Resolve(path)
	if err != nil {
		return result, err
	}
	root, err := os.OpenRoot(r.dir)
	if err != nil {
		return result, err
	}
	defer root.Close()
	return use(root, filepath.Join(".", resolved))
}

// Stat describes the file that path leads to.
func (r Root) Stat(path string) (fs.FileInfo, error) {
	return within(r, "stat", path, (*os.Root).Stat)
}

// Exists tells "not there" from "cannot be read", which is an error.
func (r Root) Exists(path string) (bool, error) {
	_, err := r.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return err == nil, err
}

// ReadFile reads a regular file. With ErrTooLarge it also returns the first MaxFileBytes.
func (r Root) ReadFile(path string) ([]byte, error) {
	return within(r, "read", path, func(root *os.Root, name string) ([]byte, error) {
		// Without O_NONBLOCK, opening a FIFO would hang.
		file, err := root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
		if err != nil {
			return nil, err
		}
		defer file.Close()
		info, err := file.Stat()
		if err != nil {
			return nil, err
		}
		if !info.Mode().IsRegular() {
			return nil, errors.New("not a regular file")
		}
		content, err := io.ReadAll(io.LimitReader(file, MaxFileBytes+1))
		if len(content) > MaxFileBytes {
			return content[:MaxFileBytes], ErrTooLarge
		}
		return content, err
	})
}

// OSReleasePaths lists where a host keeps its os-release, in order of precedence.
func OSReleasePaths() []string { return []string{"/etc/os-release", "/usr/lib/os-release"} }

// CheckMounted fails unless the root holds an os-release. In an empty folder
// every marker is absent, which must not be taken for "nothing is pending".
func (r Root) CheckMounted() error {
	for _, path := range OSReleasePaths() {
		if found, err := r.Exists(path); found || err != nil {
			return err
		}
	}
	return fmt.Errorf("the host is not mounted: %s has neither etc/os-release nor usr/lib/os-release; mount the host there, or correct --host-root", r.dir)
}
