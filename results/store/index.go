package store

import (
	"bufio"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"os"
	"reflect"
	"slices"
	"strings"
	"sync"

	"sweeptui/model"
)

// An index is the run's plans and events up to a cursor, in a form that loads quickly.
// It is only a cache: a run without one, or with one of another layout, is read from its journals.
type index struct {
	At   cursor
	Past model.Update
}

// An indexHead opens the file. The events follow it in batches.
type indexHead struct {
	At     cursor
	Plans  []packedPlan
	Events int
}

const indexFile = "index.gob"

// indexLayout changes whenever a type in the index does, since gob would drop or zero such fields silently.
var indexLayout = sync.OnceValue(func() string {
	var layout strings.Builder
	seen := map[reflect.Type]bool{} // a load holds the loads of its mix
	var describe func(reflect.Type)
	describe = func(t reflect.Type) {
		fmt.Fprint(&layout, t, t.Size())
		if seen[t] {
			return
		}
		seen[t] = true
		switch t.Kind() {
		case reflect.Pointer, reflect.Slice, reflect.Map:
			describe(t.Elem())
		case reflect.Struct:
			for field := range t.Fields() {
				if field.IsExported() {
					layout.WriteString(field.Name)
					describe(field.Type)
				}
			}
		}
	}
	describe(reflect.TypeFor[indexHead]())
	describe(reflect.TypeFor[model.Event]())
	return model.Hash(append(slices.Clone(model.MetricNames), layout.String()))
})

func (r *Run) readIndex() index {
	file, err := r.open(r.path(indexFile))
	if err != nil {
		return index{}
	}
	defer file.Close()
	decoder := gob.NewDecoder(bufio.NewReaderSize(file, 64<<10))
	var layout string
	var head indexHead
	if decoder.Decode(&layout) != nil || layout != indexLayout() || decoder.Decode(&head) != nil {
		return index{}
	}
	plans, ok := unpackPlans(head.Plans)
	if !ok {
		return index{}
	}
	found := index{At: head.At, Past: model.Update{Plans: plans}}
	for len(found.Past.Events) < head.Events {
		var batch []*model.Event
		if decoder.Decode(&batch) != nil {
			return index{}
		}
		found.Past.Events = append(found.Past.Events, batch...)
	}
	return found
}

// renewIndex rewrites the index of a finished run if the one there is unusable, as one from another version is. A finished
// run has no supervisor to do so.
func (r *Reader) renewIndex(past model.Update) {
	if r.run.archive != nil || r.run.ReadOnly() != "" {
		return
	}
	if _, err := os.Stat(r.run.path(indexFile)); err == nil {
		_ = r.SaveIndex(past) // without it the run only opens more slowly
	}
}

// SaveIndex writes the index. past must be everything that the reader has returned, though superseded progress events may be
// left out.
func (r *Reader) SaveIndex(past model.Update) error {
	return writeWith(r.run.path(indexFile), 0o666, func(w io.Writer) error {
		encoder := gob.NewEncoder(w)
		head := indexHead{At: r.at, Plans: packPlans(past.Plans), Events: len(past.Events)}
		if err := errors.Join(encoder.Encode(indexLayout()), encoder.Encode(head)); err != nil {
			return err
		}
		// In batches, because gob holds each message whole in memory.
		for batch := range slices.Chunk(model.WithoutSupersededPooledFigures(past.Events), 512) {
			if err := encoder.Encode(batch); err != nil {
				return err
			}
		}
		return nil
	})
}
