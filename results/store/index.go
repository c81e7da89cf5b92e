package store

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"os"
	"reflect"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"sweeptui/model"
	"sweeptui/results/parallel"
)

// An index is a cache of the run's plans and events, in a form that loads quickly. At says how far into the run's files it
// reaches. A run without an index, or with one that a version with other types wrote, is read from its journals.
type index struct {
	At   cursor
	Past model.Update // the plans and events up to At
}

// An indexHead opens the file. The events follow it in batches. Each batch is a gob stream of its own, after
// its size in bytes, so that several can be decoded at once.
type indexHead struct {
	At      cursor
	Plans   []packedPlan // in which a list of points that several jobs share is saved once
	Batches int
}

const (
	indexFile       = "index.gob"
	eventsPerBatch  = 1024
	usualBatchBytes = 4 << 20 // more than a batch takes, unless its trials have many readings
	maxBatches      = 1 << 20 // keeps a damaged index from asking for a huge list
)

// indexLayout is a hash of the types in the index. An index with another hash is ignored, because gob would silently drop or
// zero the fields that differ.
var indexLayout = sync.OnceValue(func() string {
	var layout strings.Builder
	seen := map[reflect.Type]bool{} // types can be recursive: a load holds the loads of its mix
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
	in := bufio.NewReader(file)
	decoder := gob.NewDecoder(in)
	var layout string
	var head indexHead
	if decoder.Decode(&layout) != nil || layout != indexLayout() || decoder.Decode(&head) != nil {
		return index{}
	}
	plans, ok := unpackPlans(head.Plans)
	if !ok || head.Batches < 0 || head.Batches > maxBatches {
		return index{}
	}
	events, err := readBatches(in, head.Batches)
	if err != nil {
		return index{}
	}
	return index{At: head.At, Past: model.Update{Plans: plans, Events: events}}
}

var batchBuffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}

// readBatches reads the batches one after another, and decodes them in parallel.
func readBatches(in io.Reader, count int) ([]*model.Event, error) {
	batches := make([][]*model.Event, count)
	var decoders errgroup.Group
	decoders.SetLimit(parallel.Workers())
	for i := range batches {
		buffer := batchBuffers.Get().(*bytes.Buffer)
		if err := readBatch(in, buffer); err != nil {
			return nil, errors.Join(err, decoders.Wait())
		}
		decoders.Go(func() error {
			defer batchBuffers.Put(buffer)
			return gob.NewDecoder(buffer).Decode(&batches[i])
		})
	}
	err := decoders.Wait()
	return slices.Concat(batches...), err
}

func readBatch(in io.Reader, buffer *bytes.Buffer) error {
	var size int64
	if err := binary.Read(in, binary.LittleEndian, &size); err != nil {
		return err
	}
	buffer.Reset()
	buffer.Grow(int(min(max(size, 0), usualBatchBytes)) + bytes.MinRead) // size is not to be trusted
	_, err := io.CopyN(buffer, in, size)
	return err
}

func writeBatch(w io.Writer, events []*model.Event) error {
	var buffer bytes.Buffer
	if err := gob.NewEncoder(&buffer).Encode(events); err != nil {
		return err
	}
	if err := binary.Write(w, binary.LittleEndian, int64(buffer.Len())); err != nil {
		return err
	}
	_, err := buffer.WriteTo(w)
	return err
}

// renewIndex rewrites a finished run's index that could not be used, for example because another version wrote it.
// Supervisors normally write the index, but a finished run has no supervisor.
func (r *Reader) renewIndex(past model.Update) {
	if r.run.archive != nil || r.run.ReadOnly() != "" { // a run inside a zip cannot be written
		return
	}
	if _, err := os.Stat(r.run.path(indexFile)); err == nil {
		_ = r.SaveIndex(past) // without it the run only opens more slowly
	}
}

// SaveIndex writes the index. past must be everything that the reader has returned, though a progress event that a later one
// replaces may be left out.
func (r *Reader) SaveIndex(past model.Update) error {
	return writeAtomically(r.run.path(indexFile), 0o666, func(w io.Writer) error {
		encoder := gob.NewEncoder(w)
		// Each trial's event carries its config's pooled figures so far. Those that a later trial replaces are dropped, to save room.
		batches := slices.Collect(slices.Chunk(model.WithoutSupersededPooledFigures(past.Events), eventsPerBatch))
		head := indexHead{At: r.at, Plans: packPlans(past.Plans), Batches: len(batches)}
		if err := errors.Join(encoder.Encode(indexLayout()), encoder.Encode(head)); err != nil {
			return err
		}
		for _, batch := range batches {
			if err := writeBatch(w, batch); err != nil {
				return err
			}
		}
		return nil
	})
}
