package testenv

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math/rand"
)

// This file generates a tiny model of random weights for llama-server, in llama.cpp's GGUF file format.

// GGUF value types, and llama.cpp token types.
const (
	typeU32, typeI32, typeF32, typeBool, typeString, typeArray = 4, 5, 6, 7, 8, 9

	tokNormal, tokUnknown, tokControl, tokByte = 1, 2, 3, 6

	alignment = 32
	space     = "\u2581" // SentencePiece's stand-in for ' '
)

const chatTemplate = "{% for m in messages %}{{ m['role'] + ': ' + m['content'] + '\\n' }}{% endfor %}" +
	"{% if add_generation_prompt %}{{ 'assistant:' }}{% endif %}"

type buffer struct{ bytes.Buffer }

// put writes values in little-endian order, and a string after its length.
func (b *buffer) put(values ...any) {
	for _, v := range values {
		if s, ok := v.(string); ok {
			b.put(uint64(len(s)))
			b.WriteString(s)
		} else if err := binary.Write(b, binary.LittleEndian, v); err != nil {
			panic(err)
		}
	}
}

func (b *buffer) align() { b.Write(make([]byte, (alignment-b.Len()%alignment)%alignment)) }

// A gguf is a file being built. Its sections are the metadata, the index of tensors, and the tensors' data.
type gguf struct {
	meta, index, data buffer
	keys, tensors     uint64
}

func (m *gguf) set(key string, value any) {
	m.keys++
	m.meta.put(key)
	switch v := value.(type) {
	case int:
		m.meta.put(uint32(typeU32), uint32(v))
	case float32:
		m.meta.put(uint32(typeF32), v)
	case bool:
		m.meta.put(uint32(typeBool), v)
	case string:
		m.meta.put(uint32(typeString), v)
	case []int32:
		m.meta.put(uint32(typeArray), uint32(typeI32), uint64(len(v)), v)
	case []float32:
		m.meta.put(uint32(typeArray), uint32(typeF32), uint64(len(v)), v)
	case []string:
		m.meta.put(uint32(typeArray), uint32(typeString), uint64(len(v)))
		for _, s := range v {
			m.meta.put(s)
		}
	default:
		panic(fmt.Sprintf("unsupported value %T", v))
	}
}

// tensor adds an F32 tensor; dims run from the fastest-varying to the slowest.
func (m *gguf) tensor(name string, values []float32, dims ...int) {
	m.tensors++
	m.index.put(name+".weight", uint32(len(dims)))
	for _, d := range dims {
		m.index.put(uint64(d))
	}
	m.index.put(uint32(0), uint64(m.data.Len())) // the tensor's type (0 is F32) and its offset
	m.data.put(values)
	m.data.align()
}

// vocabulary returns <unk>, <s>, </s>, 256 byte tokens (ids 3..258), printable
// ASCII, and every one- and two-letter lower-case word with a leading space.
func vocabulary() (tokens []string, kinds []int32) {
	add := func(s string, kind int32) {
		tokens = append(tokens, s)
		kinds = append(kinds, kind)
	}
	add("<unk>", tokUnknown)
	add("<s>", tokControl)
	add("</s>", tokControl)
	for i := range 256 {
		add(fmt.Sprintf("<0x%02X>", i), tokByte)
	}
	add(space, tokNormal)
	for c := '!'; c <= '~'; c++ {
		add(string(c), tokNormal)
	}
	for a := 'a'; a <= 'z'; a++ {
		add(space+string(a), tokNormal)
		for b := 'a'; b <= 'z'; b++ {
			add(space+string(a)+string(b), tokNormal)
		}
	}
	return tokens, kinds
}

// tinyModel returns a GGUF (v3) file of the Llama architecture, the same bytes every time. With wordsOnly, the model generates
// only tokens that are whole words.
func tinyModel(wordsOnly bool) []byte {
	const (
		layers   = 2
		d        = 128 // the hidden size
		ff       = 256 // the feed-forward size
		headSize = 64
	)
	tokens, kinds := vocabulary()

	var m gguf
	m.set("general.architecture", "llama")
	m.set("general.name", "tiny-random")
	m.set("llama.context_length", 32768)
	m.set("llama.embedding_length", d)
	m.set("llama.feed_forward_length", ff)
	m.set("llama.block_count", layers)
	m.set("llama.attention.head_count", d/headSize)
	m.set("llama.attention.head_count_kv", d/headSize)
	m.set("llama.attention.layer_norm_rms_epsilon", float32(1e-5))
	m.set("llama.rope.dimension_count", headSize)
	m.set("tokenizer.ggml.model", "llama")
	m.set("tokenizer.ggml.tokens", tokens)
	m.set("tokenizer.ggml.scores", make([]float32, len(tokens)))
	m.set("tokenizer.ggml.token_type", kinds)
	m.set("tokenizer.ggml.unknown_token_id", 0)
	m.set("tokenizer.ggml.bos_token_id", 1)
	m.set("tokenizer.ggml.eos_token_id", 2)
	m.set("tokenizer.ggml.add_bos_token", true)
	m.set("tokenizer.chat_template", chatTemplate)

	rng := rand.New(rand.NewSource(1))
	random := func(n int, scale float32) []float32 {
		v := make([]float32, n)
		for i := range v {
			v[i] = float32(rng.Intn(2001)-1000) / 1000 * scale // from -scale to scale
		}
		return v
	}
	ones := make([]float32, d)
	for i := range ones {
		ones[i] = 1
	}

	embedding := random(d*len(tokens), 1)
	output := random(d*len(tokens), 0.1)
	if wordsOnly {
		// Channel 0 is large and positive for every input. The output layer
		// uses it as a bias that rules out all but whole-word tokens.
		for id, tok := range tokens {
			embedding[id*d] = 8
			output[id*d] = 0
			if kinds[id] != tokNormal || len(tok) <= len(space) {
				output[id*d] = -10
			}
		}
	}
	m.tensor("token_embd", embedding, d, len(tokens))
	m.tensor("output_norm", ones, d)
	m.tensor("output", output, d, len(tokens))
	for l := range layers {
		p := fmt.Sprintf("blk.%d.", l)
		m.tensor(p+"attn_norm", ones, d)
		for _, name := range []string{"attn_q", "attn_k", "attn_v", "attn_output"} {
			m.tensor(p+name, random(d*d, 0.02), d, d)
		}
		m.tensor(p+"ffn_norm", ones, d)
		m.tensor(p+"ffn_gate", random(d*ff, 0.02), d, ff)
		m.tensor(p+"ffn_up", random(d*ff, 0.02), d, ff)
		m.tensor(p+"ffn_down", random(d*ff, 0.02), ff, d)
	}

	var file buffer
	file.put([]byte("GGUF"), uint32(3), m.tensors, m.keys)
	file.Write(m.meta.Bytes())
	file.Write(m.index.Bytes())
	file.align()
	file.Write(m.data.Bytes())
	return file.Bytes()
}
