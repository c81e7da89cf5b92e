package formats

import (
	"math"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// A commandReader finds the options of vLLM's and SGLang's clients and servers in a text: on a command
// line that a person or `set -x` wrote down, or as the program itself prints them when it starts.
// A block is one "Serving Benchmark Result" table that a client printed.
type commandReader struct {
	client, server []field // the latest options of each; a field is a name with a JSON value

	clientCommands int     // client commands since the last block; if there were several, the block's own is unknown
	clientIsNew    bool    // no block has used the client's options yet
	meanInput      float64 // mean prompt length of the first block that used the client's options
	continued      string  // a command so far, whose last line ended in a backslash
}

var (
	clientPrograms = []string{"bench serve", "bench_serving", "benchmark_serving", "benchmark.serving"}
	serverPrograms = []string{"vllm serve", "sglang serve", "launch_server", "openai.api_server"}
)

// read keeps any client or server options in a line, and reports whether the line held some.
func (c *commandReader) read(line string) bool {
	if _, options, ok := strings.Cut(line, "Namespace("); ok && strings.Contains(options, "num_prompts=") {
		c.client = pythonOptions(options, "=", clientOptions)
		c.clientCommands = 1
		c.clientIsNew = true
		return true
	}
	if _, options, ok := strings.Cut(line, "=ServerArgs("); ok {
		c.server = pythonOptions(options, "=", nil)
		return true
	}
	if _, options, ok := strings.Cut(line, "non-default args: {"); ok {
		c.server = pythonOptions(options, ":", nil)
		return true
	}
	if c.continued == "" && !strings.Contains(line, "serv") { // a quick filter: every name in clientPrograms and serverPrograms contains "serv"
		return false
	}
	return c.readCommand(c.continued + line)
}

// readCommand reports whether command starts a known client or server, and keeps its options if so.
func (c *commandReader) readCommand(command string) bool {
	c.continued = ""
	after := func(programs []string) (string, bool) {
		for _, program := range programs {
			if _, arguments, ok := strings.Cut(command, program); ok {
				return arguments, true
			}
		}
		return "", false
	}
	clientArguments, isClient := after(clientPrograms)
	serverArguments, isServer := after(serverPrograms)
	start, endsInBackslash := strings.CutSuffix(strings.TrimSpace(command), `\`)
	switch {
	case !isClient && !isServer:
		return false
	case endsInBackslash && len(command) < maxLineBytes:
		c.continued = start + " "
	case isClient && strings.Contains(clientArguments, " --"):
		c.client = slices.DeleteFunc(shellOptions(clientArguments), func(f field) bool { return !clientOptions[f.name] })
		if !slices.ContainsFunc(c.client, func(f field) bool { return f.name == "request_rate" }) {
			c.client = append(c.client, field{"request_rate", jsonNull}) // by default all requests go at once
		}
		c.clientCommands++
		c.clientIsNew = true
	case isServer && strings.Contains(serverArguments, " -"):
		c.server = shellOptions(serverArguments)
	default:
		return false // prose that names the program
	}
	return true
}

// clientOptions are the client's options that describe its requests and load. The rest are ignored.
var clientOptions = wordSet("backend model dataset_name num_prompts request_rate max_concurrency burstiness best_of " +
	"random_input_len random_output_len random_range_ratio random_prefix_len random_input random_output sharegpt_output_len")

// loadOptions change from one benchmark to the next, so they are never carried over to a later block.
var loadOptions = wordSet("num_prompts request_rate max_concurrency burstiness")

// appendClientOptions returns a block's fields, followed by the client options that it ran with. People's notes often give
// the command once and then several blocks, so the options that describe requests also apply to later blocks with about the
// same prompt length.
func (c *commandReader) appendClientOptions(block object) []field {
	meanInput := number(block.get("total_input_tokens")) / number(block.get("completed"))
	isNew := c.clientIsNew
	if isNew {
		c.meanInput = meanInput
	}
	sameLengths := math.Abs(meanInput/c.meanInput-1) < promptLengths.narrowestGap // within sampling noise
	if c.clientCommands > 1 || !isNew && !sameLengths {
		c.client = nil
	}
	c.clientCommands = 0
	c.clientIsNew = false

	options := object{fields: c.client}
	dataset := options.get("dataset_name").Str
	for _, option := range c.client {
		// A client prints the options of every data set, with their defaults.
		ofOtherDataset := strings.HasPrefix(option.name, "random_") && dataset != "" && !strings.HasPrefix(dataset, "random") ||
			strings.HasPrefix(option.name, "sharegpt_") && dataset != "sharegpt"
		isStale := !isNew && loadOptions[option.name]
		if option.name == "random_input" || option.name == "random_output" { // argparse accepts abbreviated flags
			option.name += "_len"
		}
		if option.value.Exists() && !ofOtherDataset && !isStale && !block.has(option.name) {
			block.fields = append(block.fields, option)
		}
	}
	return block.fields
}

// setServerOptions adds the latest server's options to the settings of the trial r, so that results from different servers in
// one log become different configs.
func (c *commandReader) setServerOptions(r *record) {
	for _, option := range c.server {
		r.readServerFlag("", option.name, option.value)
	}
}

// shellOptions reads "--flag value", "--flag=value" and "--switch". A first word that is no flag is the model.
func shellOptions(arguments string) (options []field) {
	words := strings.Fields(arguments)
	if end := slices.IndexFunc(words, endsCommand); end >= 0 {
		words = words[:end]
	}
	isFlag := func(word string) bool { return len(word) > 1 && word[0] == '-' && !isDigit(word[1]) }
	for i, word := range words[:min(len(words), maxSettings)] {
		name, value, hasValue := strings.Cut(word, "=")
		switch {
		case i == 0 && !isFlag(word) && word != ".py": // ".py" is what is left of a name such as launch_server.py
			name, value = "model_path", word
		case !isFlag(word):
			continue
		case !hasValue && i+1 < len(words) && !isFlag(words[i+1]):
			value = words[i+1]
		case !hasValue:
			value = "true"
		}
		found := option(name, value)
		if strings.Contains(value, "$") { // a variable's value is unknown
			found.value = gjson.Result{}
		}
		options = append(options, found)
	}
	return options
}

func endsCommand(word string) bool {
	return strings.ContainsAny(word[:1], "|&;>#") || strings.HasPrefix(word, "2>")
}

// pythonOptions reads what Python prints of a Namespace or a dict, from after its opening bracket.
// If wanted is not nil, it says which options to keep.
func pythonOptions(text, separator string, wanted map[string]bool) (options []field) {
	for text != "" && len(options) < maxSettings {
		var item string
		item, text = cutItem(text)
		name, value, _ := strings.Cut(item, separator)
		name = strings.Trim(name, " '")
		if wanted == nil || wanted[name] {
			options = append(options, option(name, strings.TrimSpace(value)))
		}
	}
	return options
}

// cutItem cuts at the first comma outside quotes and brackets. The bracket that closes the list ends the text.
func cutItem(text string) (item, rest string) {
	depth := 0
	for i := 0; i < len(text); i++ {
		switch text[i] {
		case '\'', '"':
			i += 1 + strings.IndexByte(text[i+1:], text[i]) // to the closing quote, if there is one
		case '(', '[', '{':
			depth++
		case ')', ']', '}':
			depth--
			if depth < 0 {
				return text[:i], ""
			}
		case ',':
			if depth == 0 {
				return text[:i], text[i+1:]
			}
		}
	}
	return text, ""
}

// option makes a field of a flag's name and value. It copies both, because the line's buffer is reused.
func option(name, value string) field {
	name = strings.Clone(strings.ReplaceAll(strings.TrimLeft(name, "-"), "-", "_"))
	switch value {
	case "None", "inf":
		return field{name, jsonNull}
	case "False":
		return field{name, gjson.Result{Type: gjson.False}}
	}
	return field{name, jsonString(strings.Clone(strings.Trim(value, "'\"`")))}
}
