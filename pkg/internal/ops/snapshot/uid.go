package snapshot

import (
	"bytes"
	"iter"
)

// uidFields yields the bounds of each string in compact JSON whose key ends in
// "uid", in any case. That includes JSON within a string, as annotations and
// managed fields have it. Names that merely contain a UID are not among them.
func uidFields(data []byte) iter.Seq2[int, int] {
	return func(yield func(start, end int) bool) {
		for at := 0; ; {
			next := bytes.Index(data[at:], []byte(`":`))
			if next < 0 {
				return
			}
			key := bytes.TrimSuffix(data[:at+next], []byte(`\`))
			at += next + len(`":`)
			if len(key) < 3 || !bytes.EqualFold(key[len(key)-3:], []byte("uid")) {
				continue
			}
			value, quoted := bytes.CutPrefix(bytes.TrimPrefix(data[at:], []byte(`\`)), []byte(`"`))
			start := len(data) - len(value)
			if length := bytes.IndexAny(value, `"\`); quoted && length > 0 && !yield(start, start+length) {
				return
			}
		}
	}
}

// ReplaceUIDs returns a copy of data in which each of its uidFields has gone through replace.
func ReplaceUIDs(data []byte, replace func(uid []byte) []byte) []byte {
	result, copied := make([]byte, 0, len(data)), 0
	for start, end := range uidFields(data) {
		result = append(append(result, data[copied:start]...), replace(data[start:end])...)
		copied = end
	}
	return append(result, data[copied:]...)
}
