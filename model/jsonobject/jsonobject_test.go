package jsonobject

import (
	"fmt"
	"strings"
	"testing"
)

func TestEachField(t *testing.T) {
	for text, want := range map[string]string{
		`{"a": 1, "\u0062\"": {"c": []}, "a": null}`: `a=1 b"={"c": []} a=null <nil>`,
		`{}`:       "<nil>",
		`null`:     "<nil>",
		`[1]`:      ErrNotObject.Error(),
		`{"a": 1,`: "a=1 jsontext: unexpected EOF",
		`{1: 2}`:   "jsontext: object member name must be a string",
	} {
		var got strings.Builder
		decoder := NewDecoder([]byte(text))
		err := EachField(decoder, func(name []byte) error {
			fmt.Fprintf(&got, "%s=", name)
			value, err := decoder.ReadValue()
			fmt.Fprintf(&got, "%s ", value)
			return err
		})
		fmt.Fprint(&got, err)
		if !strings.HasPrefix(got.String(), want) {
			t.Errorf("%s: got %s, want %s", text, got.String(), want)
		}
	}
}
