package download

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"golang.org/x/sys/unix"
)

// Digest returns the file's SHA-256 digest, as "sha256:" and hexadecimal digits.
func Digest(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer func() { _ = file.Close() }()
	return copyHashed(io.Discard, file)
}

func copyHashed(to io.Writer, from io.Reader) (digest string, err error) {
	hash := sha256.New()
	if _, err := io.Copy(io.MultiWriter(to, hash), from); err != nil {
		return "", err
	}
	return fmt.Sprintf("sha256:%x", hash.Sum(nil)), nil
}

// writeFile makes the file at path, and returns once it is on disk.
func writeFile(path string, mode fs.FileMode, content io.Reader) (digest string, err error) {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return "", err
	}
	if digest, err = copyHashed(file, content); err == nil {
		err = file.Sync()
	}
	return digest, errors.Join(err, file.Close())
}

func checkRegular(path string) error {
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("%s: %w; check the path", path, fs.ErrNotExist)
	case err != nil:
		return err
	case info.IsDir():
		return fmt.Errorf("%s is a directory; name a file in it", path)
	case !info.Mode().IsRegular():
		return fmt.Errorf("%s is not a regular file", path)
	}
	return nil
}

func checkExecutable(path string) error {
	if err := checkRegular(path); err != nil {
		return err
	}
	if unix.Access(path, unix.X_OK) != nil {
		return fmt.Errorf("%s is not executable; run chmod +x on it", path)
	}
	return nil
}

// boundedReader fails once its context ends or more than limit bytes have come.
type boundedReader struct {
	ctx         context.Context
	from        io.Reader
	limit, done int64
	// onRead, if not nil, is told the number of bytes so far.
	onRead func(done int64)
}

func (r *boundedReader) Read(p []byte) (int, error) {
	if r.ctx.Err() != nil {
		return 0, context.Cause(r.ctx)
	}
	n, err := r.from.Read(p)
	if r.done += int64(n); r.done > r.limit {
		return 0, tooLarge(r.limit)
	}
	if n > 0 && r.onRead != nil {
		r.onRead(r.done)
	}
	return n, err
}

func tooLarge(limit int64) error {
	return fmt.Errorf("larger than the limit of %d MiB; put the program on disk yourself and give its path", limit>>20)
}
