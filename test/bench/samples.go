package main

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/google/renameio/v2"
)

// openReport continues the file of --samples, if there is one.
func openReport(opts options) (*report, error) {
	fresh := newReport(opts)
	if opts.samples == "" {
		return fresh, nil
	}
	for _, sub := range opts.subjects {
		program, err := os.ReadFile(sub.binary)
		if err != nil {
			return nil, err
		}
		fresh.Builds = append(fresh.Builds, fmt.Sprintf("%x", sha256.Sum256(fmt.Append(program, sub.createFlags, sub.env))))
	}
	data, err := os.ReadFile(opts.samples)
	if errors.Is(err, fs.ErrNotExist) && opts.runs > 0 {
		return fresh, fresh.saveSamples(opts.samples)
	} else if err != nil {
		return nil, fmt.Errorf("--samples: %w", err)
	}
	kept := &report{}
	if err := json.Unmarshal(data, kept); err != nil {
		return nil, fmt.Errorf("--samples %s is not a file of this benchmark: %w", opts.samples, err)
	}
	if kept.Sizes != fresh.Sizes || !slices.Equal(kept.Subjects, fresh.Subjects) || !slices.Equal(kept.Builds, fresh.Builds) ||
		kept.Peer != fresh.Peer || kept.Platform != fresh.Platform || kept.Cores != fresh.Cores {
		return nil, fmt.Errorf("--samples %s is of other sizes, subjects, builds or hardware: give the same as it has, or another file", opts.samples)
	}
	return kept, nil
}

// saveSamples does nothing for an empty path.
func (r *report) saveSamples(path string) error {
	if path == "" {
		return nil
	}
	r.summarize()
	var data bytes.Buffer
	if err := r.writeJSON(&data); err != nil {
		return err
	}
	return renameio.WriteFile(path, data.Bytes(), 0o644, renameio.WithTempDir(filepath.Dir(path)))
}
