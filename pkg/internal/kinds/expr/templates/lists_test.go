package templates

import (
	"reflect"
	"strings"
	"testing"

	"github.com/Masterminds/sprig/v3"

	"github.com/kwokctl/kwokctl/internal/testutil"
)

func TestListFunctionsAgreeWithSprig(t *testing.T) {
	sprigs := sprig.TxtFuncMap()
	mixed := []any{1, int64(1), 1.0, "1", nil, true, []any{1}, map[string]any{"a": 1}, []int{1}}
	omit := []any{1, nil, "b", []any{1}}
	for _, list := range []any{append(mixed, mixed...), []string{"b", "a", "b"}, []int{2, 1, 2}, []any{}} {
		if got, want := testutil.Must(uniq(list))(t), sprigs["uniq"].(func(any) []any)(list); !reflect.DeepEqual(got, want) {
			t.Errorf("uniq %v: got %#v, want %#v", list, got, want)
		}
		if got, want := testutil.Must(without(list, omit...))(t), sprigs["without"].(func(any, ...any) []any)(list, omit...); !reflect.DeepEqual(got, want) {
			t.Errorf("without %v: got %#v, want %#v", list, got, want)
		}
	}
	for _, notList := range []any{nil, "text"} {
		_, err := uniq(notList)
		testutil.WantError(t, err, "needs a list")
	}
}

func TestListFunctionsEndOnLongLists(t *testing.T) {
	render := func(text string) ([]byte, error) {
		return testutil.Must(Compile("t", text, Options{}))(t).Render(nil, nil)
	}
	omit := strings.Repeat(" -1", 20_000)
	for _, call := range []string{"uniq $l", "mustUniq $l", "without $l" + omit, "mustWithout $l" + omit} {
		if got, err := render(`{{ $l := until 300000 }}{{ ` + call + ` | len }}`); err != nil || string(got) != "300000" {
			t.Errorf("%.20s: got %q and the error %v", call, got, err)
		}
	}
	_, err := render(`{{ until 200000 | chunk 1 | uniq | len }}`)
	testutil.WantError(t, err, "past the limit of 2s")
}
