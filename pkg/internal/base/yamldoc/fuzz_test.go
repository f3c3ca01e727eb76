package yamldoc

import (
	"bytes"
	"encoding/json"
	"testing"
)

func FuzzRead(f *testing.F) {
	for _, text := range []string{
		"kind: A\nname: 1.30 # note\n---\n---\nkind: B\nlist: [1, {a: b}]\n",
		"base: &b {x: 1}\nmore: {<<: [*b], y: !!str 2}\ntext: |\n  two\r\n  lines\r\n",
		`{"kind":"List","items":[{"kind":"A","name":"\ud83d\ude00"}]}`,
		"\xff\xfek\x00:\x00 \x00v\x00",
		"a: &a [*a]\n",
	} {
		f.Add([]byte(text))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		documents, _ := Read("file", bytes.NewReader(text))
		for _, found := range documents {
			if !json.Valid(found.JSON) {
				t.Fatalf("not JSON: %s", found.JSON)
			}
			var into struct {
				Name string            `json:"name"`
				List []int             `json:"list"`
				More map[string]*uint8 `json:"more"`
			}
			_, _ = found.Decode(&into) // It may refuse, but not panic.
			rendered, err := Render([]*Draft{found.Draft()})
			if err != nil {
				continue
			}
			if again, err := Read("rendered", bytes.NewReader(rendered)); err != nil || len(again) != 1 || !bytes.Equal(again[0].JSON, found.JSON) {
				t.Fatalf("%s was rewritten as %q, which gives %v", found.JSON, rendered, err)
			}
		}
	})
}
