package audit

import (
	"errors"
	"fmt"
	"strconv"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	jsonv1 "github.com/go-json-experiment/json/v1"

	"sweeptui/model"
	"sweeptui/model/jsonobject"
)

// readOptions accept what encoding/json does, without its first pass over the text.
var readOptions = json.JoinOptions(jsonv1.DefaultOptionsV1(), jsonv1.ReportErrorsWithLegacySemantics(false))

var kindNames = map[jsontext.Kind]string{'"': "string", '0': "number", 't': "bool", 'f': "bool", '[': "array", '{': "object"}

// unmarshal decodes an audit, or the JSON in a cell of its CSV. An error names the key at fault, and no Go type.
func unmarshal[T any](data []byte, to *T) error {
	err := json.Unmarshal(data, to, readOptions)
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		return fmt.Errorf("invalid JSON: %w", syntax.Err)
	}
	wrong, ok := errors.AsType[*json.SemanticError](err)
	if !ok {
		return err
	}
	key := "it"
	for token := range wrong.JSONPointer.Tokens() {
		if _, err := strconv.Atoi(token); err != nil { // not an index into a list
			key = token
		}
	}
	switch {
	case wrong.JSONValue != nil:
		return fmt.Errorf("%s cannot be %s", key, wrong.JSONValue)
	case wrong.Err != nil:
		return fmt.Errorf("%s: %w", key, wrong.Err)
	}
	return fmt.Errorf("%s cannot be a JSON %s", key, kindNames[wrong.JSONKind])
}

// decodedFigures are what is read of [figures].
type decodedFigures struct {
	metrics                 model.Metrics
	e2eSamples, ttftSamples model.Optional[float64] // how many requests are behind these latencies
}

// A config's figures and a trial's differ in the prefix of their keys.
type (
	pooledFigures struct{ decodedFigures }
	trialFigures  struct{ decodedFigures }
)

func (f *pooledFigures) UnmarshalJSONFrom(decoder *jsontext.Decoder) error {
	return f.read(decoder, pooledKeys())
}

func (f *trialFigures) UnmarshalJSONFrom(decoder *jsontext.Decoder) error {
	return f.read(decoder, trialKeys())
}

// figureKeys say, by metric and then by statistic, where a figure goes.
type figureKeys map[string]map[string]func(*decodedFigures, float64)

var (
	pooledKeys = sync.OnceValue(func() figureKeys { return newFigureKeys(pooledPrefix) })
	trialKeys  = sync.OnceValue(func() figureKeys { return newFigureKeys("") })
)

func newFigureKeys(prefix string) figureKeys {
	keys := figureKeys{
		"e2e_ms":  {prefix + samplesKey: func(f *decodedFigures, v float64) { f.e2eSamples = model.Known(v) }},
		"ttft_ms": {prefix + samplesKey: func(f *decodedFigures, v float64) { f.ttftSamples = model.Known(v) }},
	}
	for _, m := range model.AllMetrics {
		metricKey, statistic := keysOf(m)
		if keys[metricKey] == nil {
			keys[metricKey] = map[string]func(*decodedFigures, float64){}
		}
		keys[metricKey][prefix+statistic] = func(f *decodedFigures, v float64) {
			if v > 0 || v == 0 && !m.IsLatency() { // some scripts write 0 for a latency that they did not measure
				f.metrics.Set(m, v)
			}
		}
	}
	return keys
}

// read passes over unknown keys, and values that are not numbers.
func (f *decodedFigures) read(decoder *jsontext.Decoder, keys figureKeys) error {
	return jsonobject.EachField(decoder, func(metricKey []byte) error {
		statistics := keys[string(metricKey)]
		err := jsonobject.EachField(decoder, func(statistic []byte) error {
			set := statistics[string(statistic)]
			value, err := decoder.ReadValue()
			if err != nil || set == nil {
				return err
			}
			if v, err := strconv.ParseFloat(string(value), 64); err == nil {
				set(f, v)
			}
			return nil
		})
		if errors.Is(err, jsonobject.ErrNotObject) {
			return fmt.Errorf("%s %w", decoder.StackPointer().LastToken(), err)
		}
		return err
	})
}
