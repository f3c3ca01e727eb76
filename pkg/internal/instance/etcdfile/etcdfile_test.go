package etcdfile

import (
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/kwokctl/kwokctl/internal/testutil"
)

func TestIsAndVerify(t *testing.T) {
	database := append(binary.NativeEndian.AppendUint32(make([]byte, 16), 0xED0CDAED), make([]byte, 4076)...)
	digest := sha256.Sum256(database)
	whole := slices.Concat(database, digest[:])
	flipped := slices.Clone(whole)
	flipped[2000] ^= 1
	for name, c := range map[string]struct {
		content   []byte
		is, sound bool
	}{
		"whole":                  {whole, true, true},
		"one byte short":         {whole[:len(whole)-1], true, false},
		"shorter than a digest":  {whole[:24], true, false},
		"a data directory's own": {database, true, false},
		"one bit flipped":        {flipped, true, false},
		"empty":                  {nil, false, false},
		"YAML":                   {[]byte("apiVersion: v1\nkind: Namespace\nmetadata: {name: a}\n"), false, false},
	} {
		t.Run(name, func(t *testing.T) {
			path := filepath.Join(t.TempDir(), "snapshot")
			testutil.NoError(t, os.WriteFile(path, c.content, 0o600))
			if is, err := Is(path); is != c.is || err != nil {
				t.Errorf("Is gives %t and %v", is, err)
			}
			if err := Verify(path); (c.sound && err != nil) || (!c.sound && !errors.Is(err, ErrDamaged)) {
				t.Errorf("Verify gives %v", err)
			}
		})
	}
}

func TestFailedSaveLeavesNothing(t *testing.T) {
	dir := t.TempDir()
	if err := Save(t.Context(), "unix://"+filepath.Join(dir, "absent"), nil, filepath.Join(dir, "snapshot")); err == nil {
		t.Error("an etcd that is down was saved")
	}
	if entries, _ := os.ReadDir(dir); len(entries) > 0 {
		t.Errorf("%s is left", entries[0].Name())
	}
}
