package etcddata

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	bolt "go.etcd.io/bbolt"
	"go.etcd.io/etcd/api/v3/mvccpb"
	"go.etcd.io/etcd/server/v3/storage/mvcc"
	etcdschema "go.etcd.io/etcd/server/v3/storage/schema"
	"google.golang.org/protobuf/proto"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer/json"
	"k8s.io/apimachinery/pkg/runtime/serializer/protobuf"
	"k8s.io/client-go/kubernetes/scheme"
)

// contents are the API server's keys in a snapshot. They are valid for as long as its transaction.
type contents struct {
	prefix string
	// records maps each name, which is a key without the prefix, to its latest record in the mapped file.
	records map[string][]byte
	names   []string
}

// keyPrefix is the start of each key of an API server with that --etcd-prefix.
func keyPrefix(flag string) string { return strings.TrimSuffix(path.Join("/", flag), "/") + "/" }

// read finds the prefix by the one object that every cluster has. Of several, it takes the preferred.
func read(tx *bolt.Tx, preferred string) (*contents, error) {
	live := map[string][]byte{}
	err := tx.Bucket(etcdschema.Key.Name()).ForEach(func(revision, record []byte) error {
		var pair mvccpb.KeyValue
		if err := proto.Unmarshal(record, &pair); err != nil {
			return err
		}
		if mvcc.IsTombstone(revision) {
			delete(live, string(pair.Key))
		} else {
			live[string(pair.Key)] = record
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	var prefixes []string
	for key, record := range live {
		if prefix, ok := strings.CutSuffix(key, "/namespaces/kube-system"); ok {
			if value := valueOf(record); isEncrypted(value) || kindOf(value) == corev1.SchemeGroupVersion.WithKind("Namespace") {
				prefixes = append(prefixes, prefix+"/")
			}
		}
	}
	slices.Sort(prefixes)
	found := &contents{prefix: keyPrefix(preferred), records: map[string][]byte{}}
	switch {
	case len(prefixes) == 0:
		return nil, errors.New("it holds no Kubernetes cluster: save one from the etcd of an API server")
	case len(prefixes) == 1:
		found.prefix = prefixes[0]
	case !slices.Contains(prefixes, found.prefix):
		return nil, fmt.Errorf("it holds several clusters, under %s: use a cluster with one of those as its --etcd-prefix", strings.Join(prefixes, " and "))
	}
	for key, record := range live {
		if name, ok := strings.CutPrefix(key, found.prefix); ok {
			found.records[name] = record
		}
	}
	found.names = slices.Sorted(maps.Keys(found.records))
	return found, nil
}

func valueOf(record []byte) []byte {
	var pair mvccpb.KeyValue
	_ = proto.Unmarshal(record, &pair) // read has decoded it before.
	return pair.Value
}

// value is nil if there is no such name.
func (c *contents) value(name string) []byte { return valueOf(c.records[name]) }

func isEncrypted(value []byte) bool { return bytes.HasPrefix(value, []byte("k8s:enc:")) }

// kindOf is empty for what is not an object, or cannot be read.
func kindOf(value []byte) schema.GroupVersionKind {
	if envelope, ok := bytes.CutPrefix(value, []byte("k8s\x00")); ok {
		var object runtime.Unknown
		_ = object.Unmarshal(envelope)
		return object.GroupVersionKind()
	}
	if kind, err := json.DefaultMetaFactory.Interpret(value); err == nil {
		return *kind
	}
	return schema.GroupVersionKind{}
}

// decode returns false for what is absent, encrypted or of another type.
func decode[T runtime.Object](value []byte) (T, bool) {
	object, _, _ := scheme.Codecs.UniversalDeserializer().Decode(value, nil, nil)
	typed, ok := object.(T)
	return typed, ok
}

// encode takes an object of the core group.
func encode(object runtime.Object) ([]byte, error) {
	return runtime.Encode(scheme.Codecs.EncoderForVersion(protobuf.NewSerializer(scheme.Scheme, scheme.Scheme), corev1.SchemeGroupVersion), object)
}
