package etcddata

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"go.etcd.io/etcd/api/v3/mvccpb"
	"go.etcd.io/etcd/server/v3/storage/mvcc"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer/json"
	"k8s.io/apimachinery/pkg/runtime/serializer/protobuf"
	"k8s.io/client-go/kubernetes/scheme"
)

// contents are the index of a snapshot. Values stay in the file.
type contents struct {
	source *source
	// live has the latest revision of every key, also of those outside the prefix.
	live map[string]mvcc.Revision
	// keys are those of live, oldest first, which is about their order in the file.
	keys   []string
	prefix string
	// names are the API server's keys without the prefix, in the same order.
	names []string
	// err is the first failure to read a value.
	err error
}

// keyPrefix is the start of each key of an API server with that --etcd-prefix.
func keyPrefix(flag string) string { return strings.TrimSuffix(path.Join("/", flag), "/") + "/" }

// read finds the prefix by the one object that every cluster has. Of several, it takes the preferred.
func read(snapshot *source, preferred string) (*contents, error) {
	live, err := snapshot.live()
	if err != nil {
		return nil, err
	}
	var prefixes []string
	for key, at := range live {
		if prefix, ok := strings.CutSuffix(key, "/namespaces/kube-system"); ok {
			pair, err := snapshot.record(at)
			if err != nil {
				return nil, err
			}
			if isEncrypted(pair.Value) || kindOf(pair.Value) == corev1.SchemeGroupVersion.WithKind("Namespace") {
				prefixes = append(prefixes, prefix+"/")
			}
		}
	}
	slices.Sort(prefixes)
	found := &contents{source: snapshot, live: live, prefix: keyPrefix(preferred)}
	switch {
	case len(prefixes) == 0:
		return nil, errors.New("it holds no Kubernetes cluster: save one from the etcd of an API server")
	case len(prefixes) == 1:
		found.prefix = prefixes[0]
	case !slices.Contains(prefixes, found.prefix):
		return nil, fmt.Errorf("it holds several clusters, under %s: use a cluster with one of those as its --etcd-prefix", strings.Join(prefixes, " and "))
	}
	found.keys = slices.SortedFunc(maps.Keys(live), func(a, b string) int {
		return cmp.Or(cmp.Compare(live[a].Main, live[b].Main), cmp.Compare(live[a].Sub, live[b].Sub))
	})
	for _, key := range found.keys {
		if name, ok := strings.CutPrefix(key, found.prefix); ok {
			found.names = append(found.names, name)
		}
	}
	return found, nil
}

// value is nil if there is no such name, and from the first failure on.
func (c *contents) value(name string) []byte {
	at, ok := c.live[c.prefix+name]
	if !ok || c.err != nil {
		return nil
	}
	var pair *mvccpb.KeyValue
	pair, c.err = c.source.record(at)
	return pair.GetValue()
}

// protobufPrefix begins an object that is not stored as JSON.
const protobufPrefix = "k8s\x00"

func isEncrypted(value []byte) bool { return bytes.HasPrefix(value, []byte("k8s:enc:")) }

// kindOf is empty for what is not an object, or cannot be read.
func kindOf(value []byte) schema.GroupVersionKind {
	if envelope, ok := bytes.CutPrefix(value, []byte(protobufPrefix)); ok {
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
