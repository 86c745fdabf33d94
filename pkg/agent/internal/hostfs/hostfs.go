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
	"slices"
	"strings"
	"syscall"
	"time"

	securejoin "github.com/cyphar/filepath-securejoin"
	"golang.org/x/sys/unix"
)

// MaxFileBytes is the most that is read of one file.
const MaxFileBytes = 1 << 20

// ErrTooLarge reports a file beyond MaxFileBytes.
var ErrTooLarge = errors.New("larger than the limit of 1 MiB")

// MaxEntries is the most that is listed of one folder.
const MaxEntries = 1024

// ErrTooMany reports a folder beyond MaxEntries.
var ErrTooMany = errors.New("more than the limit of 1,024 entries")

// Root is the folder at which the host's / is seen.
type Root struct{ dir string }

// New returns the Root at dir, which need not exist yet.
func New(dir string) (Root, error) {
	absolute, err := filepath.Abs(dir)
	return Root{dir: absolute}, err
}

// Own returns the Root that is this process's own /.
func Own() Root { return Root{dir: "/"} }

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
	// Most of what is looked for is not there, and a walk from the root takes six calls to say so.
	if _, err := os.Lstat(filepath.Join(r.dir, resolved)); errors.Is(err, fs.ErrNotExist) {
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

// Open opens a regular file for reading.
func (r Root) Open(path string) (*os.File, error) {
	return within(r, "read", path, openRegular)
}

func openRegular(root *os.Root, name string) (*os.File, error) {
	// Without O_NONBLOCK, opening a FIFO would hang.
	file, err := root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	info, err := file.Stat()
	if err == nil && !info.Mode().IsRegular() {
		err = errors.New("not a regular file")
	}
	if err != nil {
		file.Close()
		return nil, err
	}
	return file, nil
}

// withFile calls use with a regular file, open for reading.
func withFile[T any](r Root, path string, use func(*os.File) (T, error)) (T, error) {
	return within(r, "read", path, func(root *os.Root, name string) (result T, err error) {
		file, err := openRegular(root, name)
		if err != nil {
			return result, err
		}
		defer file.Close()
		return use(file)
	})
}

// ReadFile reads a regular file. With ErrTooLarge it also returns the first MaxFileBytes.
func (r Root) ReadFile(path string) ([]byte, error) {
	return withFile(r, path, func(file *os.File) ([]byte, error) {
		content, err := io.ReadAll(io.LimitReader(file, MaxFileBytes+1))
		if len(content) > MaxFileBytes {
			return content[:MaxFileBytes], ErrTooLarge
		}
		return content, err
	})
}

// ReadStart reads at most the first maxBytes of a regular file.
func (r Root) ReadStart(path string, maxBytes int64) ([]byte, error) {
	return withFile(r, path, func(file *os.File) ([]byte, error) { return io.ReadAll(io.LimitReader(file, maxBytes)) })
}

// ReadDir returns the sorted names in a folder.
func (r Root) ReadDir(path string) ([]string, error) {
	return within(r, "list", path, func(root *os.Root, name string) ([]string, error) {
		dir, err := root.OpenFile(name, os.O_RDONLY|syscall.O_DIRECTORY, 0)
		if err != nil {
			return nil, err
		}
		defer dir.Close()
		names, err := dir.Readdirnames(MaxEntries + 1)
		slices.Sort(names)
		switch {
		case errors.Is(err, io.EOF):
			return nil, nil
		case len(names) > MaxEntries:
			return nil, ErrTooMany
		}
		return names, err
	})
}

// Created returns when the file, or the link itself, came to this host. Package
// managers set the time of modification to that of the build, and chmod moves the
// time of change, which is therefore used only where there is no time of birth.
func (r Root) Created(path string) (time.Time, error) {
	return within(r, "stat", filepath.Dir(path), func(root *os.Root, name string) (time.Time, error) {
		dir, err := root.OpenFile(name, os.O_RDONLY|syscall.O_DIRECTORY, 0)
		if err != nil {
			return time.Time{}, err
		}
		defer dir.Close()
		var extended unix.Statx_t
		err = unix.Statx(int(dir.Fd()), filepath.Base(path), unix.AT_SYMLINK_NOFOLLOW, unix.STATX_BTIME, &extended)
		if err == nil && extended.Mask&unix.STATX_BTIME != 0 && extended.Btime.Sec != 0 {
			return time.Unix(extended.Btime.Sec, int64(extended.Btime.Nsec)), nil
		}
		var plain unix.Stat_t
		err = unix.Fstatat(int(dir.Fd()), filepath.Base(path), &plain, unix.AT_SYMLINK_NOFOLLOW)
		return time.Unix(plain.Ctim.Unix()), err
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
	return fmt.Errorf(
		"the host is not mounted: %s has neither etc/os-release nor usr/lib/os-release; mount the host there, or correct --host-root", r.dir)
}

// CheckVisible fails unless the host is mounted, and so is the top folder of each path.
func (r Root) CheckVisible(paths ...string) error {
	if err := r.CheckMounted(); err != nil {
		return err
	}
	for _, path := range paths {
		top, _, nested := strings.Cut(strings.TrimPrefix(path, "/"), "/")
		if !nested {
			continue
		}
		if found, err := r.Exists(top); err != nil {
			return err
		} else if !found {
			return fmt.Errorf("the host's /%s is not mounted, so %s cannot be seen; mount it at %s", top, path, filepath.Join(r.dir, top))
		}
	}
	return nil
}
