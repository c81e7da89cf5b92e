package model

import (
	"encoding/binary"
	"errors"
	"fmt"
	"iter"
	"math"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"

	"sweeptui/model/jsonobject"
)

// commonMetrics is how many metrics, from the top of the table in metric.go, nearly every trial has.
const commonMetrics = 27

// Metrics maps each metric to a measured number (a figure), or to nothing. In the zero value all figures are missing.
// It is a plain value: a copy is independent of its original, and == compares the figures.
type Metrics struct {
	common [commonMetrics]float64
	known  uint32 // bit m is set if common[m] holds a figure

	// rare holds the other figures, packed in the order of the table, so that a missing figure takes no room. It is a string so that
	// copies of Metrics can share it safely.
	rare string
}

// A packed figure is its metric in two bytes, and its value in eight.
const packedSize = 2 + 8

func appendPacked(out []byte, m Metric, v float64) []byte {
	out = binary.LittleEndian.AppendUint16(out, uint16(m))
	return binary.LittleEndian.AppendUint64(out, math.Float64bits(v))
}

func unpack(packed []byte) (Metric, float64) {
	return Metric(binary.LittleEndian.Uint16(packed)), math.Float64frombits(binary.LittleEndian.Uint64(packed[2:]))
}

// rareAt returns the figure at an offset into rare.
func (ms *Metrics) rareAt(offset int) (Metric, float64) {
	return unpack([]byte(ms.rare[offset : offset+packedSize]))
}

// findRare returns the range of rare that holds m. If m is missing, the range is empty and marks where to insert m.
func (ms *Metrics) findRare(m Metric) (start, end int) {
	for ; start < len(ms.rare); start += packedSize {
		found, _ := ms.rareAt(start)
		if found == m {
			return start, start + packedSize
		}
		if found > m {
			break
		}
	}
	return start, start
}

// Get returns the figure for m, if there is one.
func (ms *Metrics) Get(m Metric) (float64, bool) {
	if m < commonMetrics {
		return ms.common[m], ms.known&(1<<m) != 0
	}
	start, end := ms.findRare(m)
	if start == end {
		return 0, false
	}
	_, v := ms.rareAt(start)
	return v, true
}

// Set stores a figure. NaN and infinities make it missing.
func (ms *Metrics) Set(m Metric, v float64) {
	switch {
	case math.IsNaN(v) || math.IsInf(v, 0):
		ms.Delete(m)
	case m < commonMetrics:
		ms.common[m] = v
		ms.known |= 1 << m
	default:
		start, end := ms.findRare(m)
		ms.rare = ms.rare[:start] + string(appendPacked(make([]byte, 0, packedSize), m, v)) + ms.rare[end:]
	}
}

// Delete makes a figure missing.
func (ms *Metrics) Delete(m Metric) {
	if m < commonMetrics {
		ms.common[m] = 0
		ms.known &^= 1 << m
		return
	}
	if start, end := ms.findRare(m); start < end {
		ms.rare = ms.rare[:start] + ms.rare[end:]
	}
}

// IsZero reports whether every figure is missing.
func (ms Metrics) IsZero() bool { return ms.known == 0 && ms.rare == "" }

// All yields the figures that are there, in the order of the table. The loop's body may set or delete the current figure.
func (ms *Metrics) All() iter.Seq2[Metric, float64] {
	return func(yield func(Metric, float64) bool) {
		for m := range Metric(commonMetrics) {
			if ms.known&(1<<m) != 0 && !yield(m, ms.common[m]) {
				return
			}
		}
		for rest := ms.rare; rest != ""; rest = rest[packedSize:] {
			if !yield(unpack([]byte(rest[:packedSize]))) {
				return
			}
		}
	}
}

// Derive sets the figures that follow from others: user_tps (one user's tokens per second) and, if gpus is above 0, the throughputs per GPU.
func (ms *Metrics) Derive(gpus int) {
	if tpot, ok := ms.Get(TPOT.At(Mean)); ok {
		ms.Set(UserTPS, 1000/tpot) // tpot is in milliseconds
	}
	if gpus <= 0 {
		return
	}
	if tps, ok := ms.Get(OutputTPS); ok {
		ms.Set(OutputTPSPerGPU, tps/float64(gpus))
	}
	if tps, ok := ms.Get(TotalTPS); ok {
		ms.Set(TotalTPSPerGPU, tps/float64(gpus))
	}
}

func (ms Metrics) MarshalJSON() ([]byte, error) { return ms.AppendJSON(make([]byte, 0, 1024)), nil }

// AppendJSON appends the figures as an object.
func (ms *Metrics) AppendJSON(out []byte) []byte {
	out = append(out, '{')
	separator := ""
	for m, v := range ms.All() {
		out = append(out, separator...)
		out = append(out, '"')
		out = append(out, m.String()...)
		out = append(out, '"', ':')
		out = strconv.AppendFloat(out, v, 'f', -1, 64)
		separator = ","
	}
	return append(out, '}')
}

// MarshalJSONTo is MarshalJSON for a streaming encoder, which then need not parse the text again.
func (ms *Metrics) MarshalJSONTo(encoder *jsontext.Encoder) error {
	if err := encoder.WriteToken(jsontext.BeginObject); err != nil {
		return err
	}
	for m, v := range ms.All() {
		if err := encoder.WriteToken(jsontext.String(m.String())); err != nil {
			return err
		}
		if err := encoder.WriteToken(jsontext.Float(v)); err != nil {
			return err
		}
	}
	return encoder.WriteToken(jsontext.EndObject)
}

func (ms *Metrics) UnmarshalJSON(data []byte) error {
	return ms.UnmarshalJSONFrom(jsonobject.NewDecoder(data))
}

// UnmarshalJSONFrom skips metrics that are not in the table, since a newer version may have written them.
func (ms *Metrics) UnmarshalJSONFrom(decoder *jsontext.Decoder) error {
	*ms = Metrics{}
	return jsonobject.EachField(decoder, func(name []byte) error {
		m, known := table.byName[string(name)]
		figure, err := decoder.ReadValue()
		if err != nil || !known || figure.Kind() == 'n' {
			return err
		}
		v, err := strconv.ParseFloat(string(figure), 64)
		if err != nil {
			return fmt.Errorf("%s is not a number", m)
		}
		ms.Set(m, v)
		return nil
	})
}

// GobEncode packs the figures for a run's index, a cache of its events. It stores positions in the table of metrics, which
// is safe because only a program with the same table reads that cache.
func (ms Metrics) GobEncode() ([]byte, error) {
	out := make([]byte, 0, commonMetrics*packedSize+len(ms.rare))
	for m, v := range ms.All() {
		out = appendPacked(out, m, v)
	}
	return out, nil
}

func (ms *Metrics) GobDecode(data []byte) error {
	*ms = Metrics{}
	if len(data)%packedSize != 0 {
		return errDamagedMetrics
	}
	var rare []byte
	next := Metric(0) // metrics must come in ascending order
	for ; len(data) > 0; data = data[packedSize:] {
		m, v := unpack(data)
		if m < next || int(m) >= len(AllMetrics) {
			return errDamagedMetrics
		}
		next = m + 1
		if m < commonMetrics {
			ms.Set(m, v)
		} else if rare == nil {
			rare = data // all that is left is rare, and already packed
		}
	}
	ms.rare = string(rare)
	return nil
}

var errDamagedMetrics = errors.New("damaged metrics")
