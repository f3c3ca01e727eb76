package snapshot

import (
	"bytes"
	"encoding/json"
	"testing"
)

func FuzzChunks(f *testing.F) {
	f.Add([]byte(header + "\n---\nkind: Pod\nmetadata: {uid: a}\n--- \nkind: List\nitems: [&x {kind: A}, *x]\n" + trailer + "\n"))
	f.Add([]byte(`--- {"kind":"Pod","metadata":{"annotations":{"last":"{\"ownerUID\":\"b\"}"}}}`))
	f.Fuzz(func(t *testing.T, file []byte) {
		text, err := decompress(bytes.NewReader(file))
		if err != nil {
			return
		}
		for found, err := range chunks(text) {
			if err != nil {
				return
			}
			objects, _ := found.objects()
			for _, object := range objects {
				if same := ReplaceUIDs(object, func(uid []byte) []byte { return uid }); !bytes.Equal(same, object) {
					t.Fatalf("%s became %s", object, same)
				}
				if replaced := ReplaceUIDs(object, func([]byte) []byte { return []byte("new") }); !json.Valid(replaced) {
					t.Fatalf("%s became %s", object, replaced)
				}
			}
		}
	})
}
