package command

import (
	"bytes"
	"context"
	"io"
	"io/fs"
	"os"
	"path"
	"strings"
	"time"

	"mvdan.cc/sh/v3/interp"
)

// file is a file that the script has created or removed. Nothing is known about other files.
type file struct {
	data    []byte
	removed bool
	// partial says that the image may have put something before data.
	partial bool
	// used is the time of the last use.
	used time.Duration
}

// stream is an open file. What it reads is a copy, as the interpreter reads from another goroutine.
type stream struct {
	*bytes.Reader
	io.Writer
}

func (stream) Close() error { return nil }

func reading(data []byte) stream { return stream{bytes.NewReader(bytes.Clone(data)), io.Discard} }

func writing(writer io.Writer) stream { return stream{bytes.NewReader(nil), writer} }

type fileWriter struct {
	follower *follower
	file     *file
}

func (w fileWriter) Write(data []byte) (int, error) {
	if err := w.follower.spend(len(data)); err != nil {
		return 0, err
	}
	w.file.data, w.file.used = append(w.file.data, data...), max(w.file.used, w.follower.now)
	return len(data), nil
}

// file returns a known file, or with create makes it known.
func (f *follower) file(name string, create bool) (*file, error) {
	if f.hung {
		return nil, errForever
	}
	name = path.Join("/", name)
	top, _, _ := strings.Cut(name[1:], "/")
	known := f.files[name]
	switch {
	case strings.Contains(name, unknownMark), name != "/dev/termination-log" && (top == "dev" || top == "proc" || top == "sys"):
		return nil, f.giveUp()
	case known == nil && !create:
		return nil, f.giveUp()
	case known == nil:
		known = &file{partial: true}
		f.files[name] = known
	case f.now < known.used:
		return nil, f.giveUp() // A background job has been followed past this moment.
	}
	known.used = f.now
	return known, f.spend(len(name))
}

func (f *follower) read(name string) ([]byte, error) {
	if name == os.DevNull {
		return nil, nil
	}
	known, err := f.file(name, false)
	if err != nil {
		return nil, err
	}
	if known.partial || known.removed {
		return nil, f.giveUp()
	}
	return known.data, f.spend(len(known.data))
}

func (f *follower) open(ctx context.Context, name string, flag int, _ os.FileMode) (io.ReadWriteCloser, error) {
	handler := interp.HandlerCtx(ctx)
	if hook, ok := strings.CutPrefix(name, hookMark); ok {
		return f.openHook(handler, hook, flag)
	}
	if flag == os.O_RDONLY {
		data, err := f.read(name)
		if err != nil {
			return nil, err
		}
		return reading(data), f.spend(inputCost)
	}
	switch name {
	case os.DevNull:
		return writing(io.Discard), nil
	case "/dev/stdout", "/dev/fd/1", "/proc/self/fd/1":
		return writing(handler.Stdout), nil
	case "/dev/stderr", "/dev/fd/2", "/proc/self/fd/2":
		return writing(handler.Stderr), nil
	case "/proc/1/fd/1", "/proc/1/fd/2":
		return writing(&f.log), nil
	}
	known, err := f.file(name, true)
	if err != nil {
		return nil, err
	}
	if known.removed = false; flag&os.O_TRUNC != 0 {
		known.data, known.partial = nil, false
	}
	return writing(fileWriter{f, known}), nil
}

func (f *follower) openHook(handler interp.HandlerContext, hook string, flag int) (io.ReadWriteCloser, error) {
	if err := f.spend(2*stepCost + f.scriptBytes/64); err != nil {
		return nil, err
	}
	kind, arg, _ := strings.Cut(hook, " ")
	switch kind + " " {
	case valueFile:
		return reading(nil), f.chargeVariable(handler.Env, arg, maxValue)
	case patternFile:
		return reading(nil), f.chargeVariable(handler.Env, arg, maxPattern)
	case numberFile:
		number, err := f.number(handler.Env, arg)
		return reading([]byte(number)), err
	case pipeFile:
		pipe := &f.forks[len(f.forks)-1].pipe
		if flag == os.O_RDONLY {
			return reading(pipe.data), f.spend(inputCost)
		}
		return writing(fileWriter{f, pipe}), nil
	}
	return nil, f.giveUp()
}

func (f *follower) stat(_ context.Context, name string, _ bool) (fs.FileInfo, error) {
	known, err := f.file(name, false)
	if err != nil {
		return nil, err
	}
	if known.removed {
		return nil, fs.ErrNotExist
	}
	return fileInfo{name: path.Base(name), file: known}, nil
}

func (f *follower) access(ctx context.Context, name string, mode interp.AccessMode) error {
	if _, err := f.stat(ctx, name, true); err != nil || mode != interp.AccessExec {
		return err
	}
	return fs.ErrPermission
}

type fileInfo struct {
	name string
	file *file
}

func (i fileInfo) Name() string     { return i.name }
func (i fileInfo) Size() int64      { return int64(len(i.file.data)) }
func (fileInfo) Mode() fs.FileMode  { return 0o644 }
func (fileInfo) ModTime() time.Time { return time.Time{} }
func (fileInfo) IsDir() bool        { return false }
func (fileInfo) Sys() any           { return nil }
