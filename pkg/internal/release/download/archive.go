package download

import (
	"archive/tar"
	"archive/zip"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"strings"
)

// maxLinks is how many links in a row are followed within an archive.
const maxLinks = 8

// member is an entry of an archive.
type member struct {
	// name starts with a slash. So does link, the entry that this one links to, if any.
	name, link string
	regular    bool
	size       uint64
	open       func() (io.ReadCloser, error)
}

// extract writes the one file of the archive whose path ends in name to the path to. No name from the
// archive reaches the file system, and links are followed inside the archive only.
func extract(ctx context.Context, archive, name, to string) (digest string, err error) {
	matches := func(m member) bool { return strings.HasSuffix(m.name, "/"+name) }
	for hop := range maxLinks {
		var found member
		count := 0
		err := walk(ctx, archive, func(m member) (err error) {
			if count++; count > MaxMembers {
				return fmt.Errorf("more than the limit of %d entries; unpack it yourself and give the program's path", MaxMembers)
			}
			if !m.regular && m.link == "" || !matches(m) {
				return nil
			}
			if found.name != "" {
				return fmt.Errorf("it has both %q and %q; put the path of one after the #", found.name[1:], m.name[1:])
			}
			if found = m; m.regular {
				digest, err = m.save(ctx, to)
			}
			return err
		})
		switch {
		case err != nil:
			return "", err
		case found.regular:
			return digest, nil
		case found.name == "" && hop == 0:
			return "", errors.New("the archive has no such file; check the name after the #")
		case found.name == "":
			return "", errors.New("it is a link to a file that is not in the archive")
		}
		matches = func(m member) bool { return m.name == found.link }
	}
	return "", errors.New("it is a link that leads to no file")
}

func (m member) save(ctx context.Context, to string) (digest string, err error) {
	if m.size > MaxFileSize {
		return "", tooLarge(MaxFileSize)
	}
	if m.size == 0 {
		return "", errors.New("the file is empty")
	}
	content, err := m.open()
	if err != nil {
		return "", damaged(err)
	}
	defer func() { _ = content.Close() }()
	digest, err = writeFile(to, 0o755, &boundedReader{ctx: ctx, from: content, limit: MaxFileSize})
	return digest, damaged(err)
}

// damaged explains the errors that mean a broken archive, and passes others on.
func damaged(err error) error {
	for _, broken := range []error{io.EOF, io.ErrUnexpectedEOF, gzip.ErrHeader, gzip.ErrChecksum, tar.ErrHeader, zip.ErrFormat, zip.ErrChecksum} {
		if errors.Is(err, broken) {
			return fmt.Errorf("the archive is damaged, or not of the kind that its name says: %w", err)
		}
	}
	return err
}

func walk(ctx context.Context, archive string, visit func(member) error) error {
	if strings.HasSuffix(archive, ".zip") {
		return walkZip(archive, visit)
	}
	file, err := os.Open(archive)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	var stream io.Reader = file
	if !strings.HasSuffix(archive, ".tar") {
		if stream, err = gzip.NewReader(file); err != nil {
			return damaged(err)
		}
	}
	return walkTar(&boundedReader{ctx: ctx, from: stream, limit: MaxUnpackedSize}, visit)
}

func walkTar(stream io.Reader, visit func(member) error) error {
	reader := tar.NewReader(stream)
	for {
		header, err := reader.Next()
		if errors.Is(err, io.EOF) {
			// gzip checks its sum at the very end.
			_, err := io.Copy(io.Discard, stream)
			return damaged(err)
		} else if err != nil {
			return damaged(err)
		}
		m := member{
			name:    path.Join("/", header.Name),
			regular: header.Typeflag == tar.TypeReg || header.Typeflag == tar.TypeGNUSparse,
			size:    uint64(header.Size),
			open:    func() (io.ReadCloser, error) { return io.NopCloser(reader), nil },
		}
		if header.Typeflag == tar.TypeSymlink && !path.IsAbs(header.Linkname) {
			m.link = path.Join(path.Dir(m.name), header.Linkname)
		} else if header.Typeflag == tar.TypeSymlink || header.Typeflag == tar.TypeLink {
			m.link = path.Join("/", header.Linkname)
		}
		if err := visit(m); err != nil {
			return err
		}
	}
}

func walkZip(archive string, visit func(member) error) error {
	reader, err := zip.OpenReader(archive)
	if err != nil {
		return damaged(err)
	}
	defer func() { _ = reader.Close() }()
	for _, file := range reader.File {
		m := member{name: path.Join("/", file.Name), regular: file.Mode()&fs.ModeType == 0, size: file.UncompressedSize64, open: file.Open}
		if err := visit(m); err != nil {
			return err
		}
	}
	return nil
}
