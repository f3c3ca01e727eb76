package etcddata

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"reflect"

	bolt "go.etcd.io/bbolt"
	"go.etcd.io/etcd/api/v3/mvccpb"
	"go.etcd.io/etcd/server/v3/storage/mvcc"
	"go.etcd.io/etcd/server/v3/storage/schema"
	"google.golang.org/protobuf/proto"
	"k8s.io/apimachinery/pkg/util/sets"
)

const (
	// regionSize is the most that Linux maps when one byte is read, which is a huge page.
	regionSize = 2 << 20
	// maxRegions is how many of those may have been read from at a time.
	maxRegions = 8
)

// source reads a snapshot's records. bbolt maps the file, and a page that was
// read stays with the process for as long as the map, so source keeps opening it anew.
type source struct {
	path string
	// checked is the file as it was when its checksum was.
	checked fs.FileInfo

	db *bolt.DB
	tx *bolt.Tx
	// regions are those of the map that records were read from.
	regions sets.Set[uintptr]
}

// view returns a transaction that is valid until the next call of any method.
func (s *source) view() (*bolt.Tx, error) {
	if s.tx != nil && len(s.regions) < maxRegions {
		return s.tx, nil
	}
	if err := s.close(); err != nil {
		return nil, err
	}
	now, err := os.Stat(s.path)
	if err != nil {
		return nil, err
	}
	if !os.SameFile(now, s.checked) || now.Size() != s.checked.Size() || !now.ModTime().Equal(s.checked.ModTime()) {
		return nil, errors.New("the snapshot changed while it was read: run the command again")
	}
	if s.db, err = open(s.path, bolt.Options{ReadOnly: true}); err != nil {
		return nil, err
	}
	if s.tx, err = s.db.Begin(false); err != nil {
		return nil, err
	}
	s.regions = sets.New[uintptr]()
	return s.tx, requireEtcd(s.tx)
}

// close unmaps the file until the next read.
func (s *source) close() (err error) {
	if s.tx != nil {
		err = s.tx.Rollback()
	}
	if s.db != nil {
		err = errors.Join(err, s.db.Close())
	}
	s.db, s.tx, s.regions = nil, nil, nil
	return err
}

// next returns the first record at or after a key of the database, and its key, which is nil at the end. Both are copies.
func (s *source) next(from []byte) ([]byte, *mvccpb.KeyValue, error) {
	tx, err := s.view()
	if err != nil {
		return nil, nil, err
	}
	key, record := tx.Bucket(schema.Key.Name()).Cursor().Seek(from)
	s.regions.Insert(reflect.ValueOf(record).Pointer() / regionSize)
	pair := &mvccpb.KeyValue{}
	return bytes.Clone(key), pair, proto.Unmarshal(record, pair)
}

// record takes a revision that the snapshot has.
func (s *source) record(at mvcc.Revision) (*mvccpb.KeyValue, error) {
	_, pair, err := s.next(mvcc.RevToBytes(at, mvcc.NewRevBytes()))
	return pair, err
}

// live maps each key that has not been deleted to its latest revision.
func (s *source) live() (map[string]mvcc.Revision, error) {
	live := map[string]mvcc.Revision{}
	for from := []byte{}; ; {
		at, pair, err := s.next(from)
		switch {
		case err != nil || at == nil:
			return live, err
		case mvcc.IsTombstone(at):
			delete(live, string(pair.Key))
		case len(pair.Key) > 0: // A bump of the revision has none.
			live[string(pair.Key)] = mvcc.BytesToRev(at)
		}
		from = append(at, 0)
	}
}
