package explain

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"gopkg.in/natefinch/lumberjack.v2"
)

const (
	// FileMiB bounds each of a store's two files.
	FileMiB     = 64
	currentFile = "decisions.log"
)

// Store keeps the latest decisions in a directory. A record is a newline, the pod's name, a space and base64 of gzipped
// JSON. The newline comes first so that a record truncated by a crash does not corrupt the next.
type Store struct {
	mu         sync.Mutex
	file       *lumberjack.Logger
	compressor *gzip.Writer
}

// Open adds to what the directory holds.
func Open(dir string) (*Store, error) {
	compressor, err := gzip.NewWriterLevel(nil, gzip.BestSpeed)
	if err != nil {
		return nil, err
	}
	file := &lumberjack.Logger{Filename: filepath.Join(dir, currentFile), MaxSize: FileMiB, MaxBackups: 1}
	// Open the file now: a lazy open could recreate a directory that has been removed.
	if _, err := file.Write(nil); err != nil {
		return nil, err
	}
	return &Store{file: file, compressor: compressor}, nil
}

// Add records a decision.
func (s *Store) Add(decision Decision) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	var compressed bytes.Buffer
	s.compressor.Reset(&compressed)
	if err := errors.Join(json.NewEncoder(s.compressor).Encode(decision), s.compressor.Close()); err != nil {
		return err
	}
	_, err := s.file.Write(base64.StdEncoding.AppendEncode(recordStart(decision.Pod), compressed.Bytes()))
	return err
}

func recordStart(pod string) []byte { return []byte("\n" + pod + " ") }

// Latest returns the last whole decision about a pod of that name, or nil.
func Latest(dir, pod string) (*Decision, error) {
	// The current file is read before the others are listed, so a rotation hides nothing.
	if decision, err := latestIn(filepath.Join(dir, currentFile), pod); decision != nil || err != nil {
		return decision, err
	}
	files, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	for _, file := range slices.Backward(files) {
		if file.Name() == currentFile {
			continue
		}
		if decision, err := latestIn(filepath.Join(dir, file.Name()), pod); decision != nil || err != nil {
			return decision, err
		}
	}
	return nil, nil
}

func latestIn(path, pod string) (*Decision, error) {
	content, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	start := recordStart(pod)
	for {
		index := bytes.LastIndex(content, start)
		if index < 0 {
			return nil, nil
		}
		record, _, _ := bytes.Cut(content[index+len(start):], []byte("\n"))
		if decision, err := decodeRecord(record); err == nil {
			return decision, nil
		}
		content = content[:index] // The record is still being written, or is truncated.
	}
}

func decodeRecord(record []byte) (*Decision, error) {
	decompressor, err := gzip.NewReader(base64.NewDecoder(base64.StdEncoding, bytes.NewReader(record)))
	if err != nil {
		return nil, err
	}
	text, err := io.ReadAll(decompressor)
	if err != nil {
		return nil, err
	}
	var decision Decision
	return &decision, json.Unmarshal(text, &decision)
}
