package formats

import (
	"path"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"sweeptui/model"
	"sweeptui/model/lazy"
)

// This file reads a trial's settings from the path of its result file. A record is one trial as a file states it.

const (
	// runNames are the words that number the repeats of a trial, as in run3.
	runNames      = "run trial rep repeat repetition iter iteration round attempt try"
	modelFamilies = "llama qwen deepseek mistral mixtral gemma glm kimi minimax nemotron granite gptoss"
)

var (
	dateInName   = lazy.Regexp(`20[123]\d[-_.]?(0[1-9]|1[0-2])[-_.]?(0[1-9]|[12]\d|3[01])([-_T ]?([01]\d|2[0-3])[-_:.h]?[0-5]\d([-_:.m]?[0-5]\d(\.\d+)?)?Z?)?`)
	workerCounts = lazy.Regexp(`^(\d+p\d+d|p\d+d\d+)$`)  // prefill and decode workers: 3p1d
	kiloLengths  = lazy.Regexp(`^(\d{1,4})k(\d{1,4})k$`) // input and output: 8k1k
	modelInName  = lazy.Regexp(`(?i)(` + strings.ReplaceAll(modelFamilies, " ", "|") + `)([^/]{0,16}?[-_]\d+(\.\d+)?b)?`)

	runWords = wordSet(runNames)
	// The name of a chip, a precision or a model is not a key and a value, although it ends in a number.
	chips        = wordSet("a10 a30 a40 a100 a800 a6000 h20 h100 h200 h800 b200 b300 l4 l20 l40 t4 v100")
	namePrefixes = wordSet("v fp bf int mxfp nvfp mi gb gh rtx gaudi sxm gpt opt phi dsr dsv kimik minimaxm " + modelFamilies)
	// Words that start a key of several words, such as max_num_seqs, and words that end one, such as input_len.
	keyStarts = wordSet("max num gpu mem random chunked")
	keyEnds   = wordSet("len length size rate tokens ratio count")
	// These abbreviations are clear in a file's name. As keys inside a file they could mean anything.
	pathAliases = map[string]string{"in": "isl", "input": "isl", "ip": "isl", "out": "osl", "output": "osl", "op": "osl", "con": "concurrency"}
	countWords  = wordSet("p n np req reqs prompts") // for the number of requests
)

// readPath adds to a trial's record the settings that its file's path gives and its contents do not: tp=4 and mns=32 for
// tp4_mns32.json. The words that are left over become the settings "folder" and "variant". It also sets normalizedPath, the
// path without dates and run numbers, which is equal for repeats of one config.
func (r *record) readPath(rel string) {
	dir, name := path.Split(rel)
	name = stem(name)
	if parent := path.Base(dir); sweepFolder().MatchString(parent) { // a folder that `vllm bench sweep` named
		dir = r.readSweepFolder(dir, parent)
	}
	if r.isDefaultName(name) {
		name = ""
	}
	if r.settingValue("model") == "" {
		family := strings.ToLower(modelInName().FindString(dir + name))
		r.keepSetting(setting{name: "model", value: wordValue(family), about: aboutModel, fromPath: true})
	}
	p := pathReader{record: r, model: path.Base(strings.Trim(string(r.settingValue("model")), `"`))}
	p.normalizedPath.Grow(len(rel))
	folder := p.read(dir)
	variant := p.read(name)
	r.normalizedPath = p.normalizedPath.String()
	if r.tool.statesAllServerSettings { // the contents have all the settings, so the path only tells files apart
		// The path holds the CI runner's name. As a param, that would keep one config from matching across nightly runs.
		r.keepSetting(setting{name: "file", value: wordValue(r.normalizedPath), about: opaqueID, onlyToTellApart: true, fromPath: true, neverParam: true})
		return
	}
	r.keepSetting(setting{name: "folder", value: wordValue(folder), about: leftoverWords, onlyToTellApart: true, fromPath: true})
	r.keepSetting(setting{name: "variant", value: wordValue(variant), about: leftoverWords, onlyToTellApart: true, fromPath: true})
}

// isDefaultName reports whether the tool chose the file's name, in which case the name adds nothing to the contents.
func (r *record) isDefaultName(name string) bool {
	return r.runNumber.Known || sweepRun().MatchString(name) || r.tool.defaultName != nil && r.tool.defaultName().MatchString(name)
}

// stem is a file's name without its extension, which a name such as rate0.5 does not have.
func stem(name string) string {
	const longestExtension = 7 // with its dot
	if ext := path.Ext(name); len(ext) > 1 && len(ext) <= longestExtension && isLetters(ext[1:]) {
		return strings.TrimSuffix(name, ext)
	}
	return name
}

// withoutDates puts an underscore in the place of each date.
func withoutDates(name string) string {
	if !strings.Contains(name, "20") { // much quicker than the pattern
		return name
	}
	var out strings.Builder
	copied := 0
	for _, match := range dateInName().FindAllStringIndex(name, -1) {
		start, end := match[0], match[1]
		if start > 0 && isDigit(name[start-1]) {
			continue
		}
		if end < len(name) && isDigit(name[end]) { // the digits after the day are not a time of day, so match the day alone
			day := name[start:min(start+len("2006-01-02"), end)]
			end = start + len(dateInName().FindString(day))
		}
		out.WriteString(name[copied:start])
		out.WriteByte('_')
		copied = end
	}
	return out.String() + name[copied:]
}

func isDigit(c byte) bool { return c >= '0' && c <= '9' }

func isLetters(s string) bool {
	return s != "" && !strings.ContainsFunc(s, func(c rune) bool { return !unicode.IsLetter(c) })
}

func isNumber(s string) bool {
	whole, fraction, hasPoint := strings.Cut(s, ".")
	return isDigits(whole) && (!hasPoint || isDigits(fraction))
}

func isDigits(s string) bool {
	return s != "" && !strings.ContainsFunc(s, func(c rune) bool { return c < '0' || c > '9' })
}

// isUnixTime accepts seconds or milliseconds from 2020 to 2033, which are the numbers that start with 16 to 19.
func isUnixTime(s string) bool {
	return (len(s) == 10 || len(s) == 13) && s >= "16" && s < "2" && isNumber(s)
}

func isSeparator(c rune) bool {
	return c == '_' || c == '-' || c == ',' || c == ' ' || c == '(' || c == ')'
}

// A pathReader extracts a record's settings from the pieces into which separators split its path, such as tp4 and mns32.
type pathReader struct {
	*record
	model            string // the model's name, which is removed so that its digits are not read as settings
	normalizedPath   strings.Builder
	words            []string // the pieces of the folder or file name being read that are not settings
	possibleKeyWords int      // how many of the last words may still turn out to be the start of a key
}

// read takes the settings from a part of the path, and returns the words that are left.
func (p *pathReader) read(part string) string {
	if part == "" {
		return ""
	}
	p.words = p.words[:0]
	for name := range strings.SplitSeq(withoutDates(part), "/") {
		if len(p.model) > 3 && strings.Contains(name, p.model) { // a shorter name could match by chance
			name = strings.ReplaceAll(name, p.model, "_")
			p.normalizedPath.WriteString("model_")
		}
		p.possibleKeyWords = 0
		pieces := slices.AppendSeq(make([]string, 0, 16), strings.FieldsFuncSeq(name, isSeparator))
		for i := 0; i < len(pieces); i++ {
			piece := pieces[i]
			if i+1 < len(pieces) && isKeyAndValue(piece, pieces[i+1]) {
				piece += "=" + pieces[i+1]
				i++
			}
			p.readPiece(piece)
		}
	}
	return strings.Join(p.words, "-")
}

// isKeyAndValue reports whether two pieces belong together, as in mns_32.
func isKeyAndValue(key, value string) bool {
	isValue := isNumber(value) && !isUnixTime(value) || value == "inf"
	return isValue && isLetters(key) && !namePrefixes[strings.ToLower(key)]
}

// splitPiece finds the key and the value in tp4, dtype=half, 4.0qps or in8k. explicit is true for the forms with = and qps,
// which cannot be anything but a setting.
func splitPiece(piece string) (name, value string, explicit bool) {
	if rate, ok := strings.CutSuffix(piece, "qps"); ok && (isNumber(rate) || rate == "inf") {
		return "rate", rate, true
	}
	name, value, explicit = strings.Cut(piece, "=")
	if digit := strings.IndexFunc(piece, unicode.IsDigit); !explicit && digit >= 0 {
		name, value = piece[:digit], piece[digit:]
	}
	if thousands, ok := strings.CutSuffix(value, "k"); ok && name != "" && isNumber(thousands) {
		n, _ := strconv.ParseFloat(thousands, 64)
		value = strconv.FormatFloat(n*1024, 'f', -1, 64)
	}
	return name, value, explicit
}

func (p *pathReader) readPiece(piece string) {
	lower := strings.ToLower(piece)
	name, value, explicit := splitPiece(lower)
	afterSearch := p.possibleKeyWords > 0 && p.words[len(p.words)-1] == "search" // search_iter_1 is not a repeat: each iteration has its own load
	isRunNumber := runWords[name] && isNumber(value) && !afterSearch
	if isRunNumber || isUnixTime(piece) {
		p.possibleKeyWords = 0
		return // these differ between repeats of one config
	}
	p.normalizedPath.WriteString(piece)
	p.normalizedPath.WriteByte('_')

	isProductName := chips[lower] || namePrefixes[name] // such as h100, fp8 or llama3
	switch {
	case explicit && name != "", isLetters(name) && isNumber(value) && !isProductName:
		p.addPathSetting(p.keyEndingIn(name), value)
	case value != "" && workerCounts().MatchString(lower):
		p.addPathSetting("pd", lower)
	case name == "" && kiloLengths().MatchString(lower):
		p.keepKiloLengths(lower)
	case len(lower) >= 6 && value != "" && strings.Trim(lower, "0123456789abcdef") == "": // a hash, such as a commit's
		p.keepSetting(setting{name: "id", value: wordValue(piece), about: opaqueID, onlyToTellApart: true, fromPath: true})
	case isLetters(piece):
		p.words = append(p.words, piece)
		p.possibleKeyWords++
		return
	default:
		p.words = append(p.words, piece)
	}
	p.possibleKeyWords = 0
}

// keepKiloLengths sets isl and osl from a piece such as 8k1k.
func (p *pathReader) keepKiloLengths(piece string) {
	thousands := kiloLengths().FindStringSubmatch(piece)[1:]
	for i, name := range []string{"isl", "osl"} {
		n, _ := strconv.Atoi(thousands[i])
		p.addPathSetting(name, strconv.Itoa(n*1024))
	}
	if p.findSetting("best_of") != nil && p.lengthVariation == "" { // only InferenceX has both the best_of key and names such as 8k1k
		p.lengthVariation = inferenceXVariation // its prompts vary in length, although its files do not say so
	}
}

// keyEndingIn returns the whole key that ends in the word last, such as max_num_seqs or input_len, and removes its earlier
// words from p.words.
func (p *pathReader) keyEndingIn(last string) string {
	candidates := p.words[len(p.words)-p.possibleKeyWords:]
	if len(candidates) == 0 {
		return last
	}
	previous := len(candidates) - 1
	start := slices.IndexFunc(candidates, func(word string) bool { return keyStarts[strings.ToLower(word)] })
	if start == previous && !strings.EqualFold(candidates[start], "max") && !strings.EqualFold(candidates[start], "num") {
		start = -1 // only max and num start a key of two words: random_in1024 and gpu_tp4 have the keys in and tp
	}
	if start < 0 && keyEnds[last] && (last != "rate" || candidates[previous] == "request") {
		start = previous
	}
	if start < 0 {
		return last
	}
	p.words = p.words[:len(p.words)-len(candidates)+start]
	return strings.ToLower(strings.Join(candidates[start:], "_")) + "_" + last
}

// addPathSetting keeps a setting that the path states.
func (p *pathReader) addPathSetting(name, written string) {
	var n float64
	var value model.Value
	if isNumber(written) {
		n, _ = strconv.ParseFloat(written, 64)
		value = numberValue(n)
	} else {
		value = wordValue(written)
	}
	if p.repeatsFileContents(name, n) {
		return
	}
	key := classifyPathKey(name, n)
	if key.ignored || key.secret || p.tool.statesAllServerSettings && key.about != aboutWorkload {
		return
	}
	if key.version && strings.Contains(written, ".") { // keep the spelling: version 0.10 is not 0.1
		value = wordValue(written)
	}
	s := setting{name: key.name, value: value, about: key.about, onlyToTellApart: key.onlyToTellApart, fromPath: true}
	if earlier := p.findSetting(s.name); earlier != nil && earlier.fromPath && earlier.value != value {
		if s.about != aboutServer {
			earlier.value = value // the file's name overrides its folder's
			return
		}
		s.name += "_2" // as in prefill_tp4_decode_tp8
	}
	p.keepSetting(s)
}

// repeatsFileContents reports whether a piece such as c8 or p100 only repeats a setting from the file's contents.
func (p *pathReader) repeatsFileContents(name string, n float64) bool {
	switch {
	case name == "c":
		return n == p.settingNumber("concurrency")
	case name == "r":
		return n == p.settingNumber("rate")
	case countWords[name]:
		return n == p.settingNumber("requests") || n == float64(p.trial.Completed.Value)
	}
	return false
}

// classifyPathKey returns the key for a name in a path. Its value n decides whether an ambiguous name such as "o" is a length.
func classifyPathKey(name string, n float64) *keyMeaning {
	const leastLength = 16
	switch {
	case pathAliases[name] != "":
		return classifyKey(pathAliases[name])
	case name == "i" && n >= leastLength:
		return classifyKey("isl")
	case name == "o" && n >= leastLength: // O3 is a level of optimisation
		return classifyKey("osl")
	}
	// AIPerf's sweeps write phases.profiling.concurrency=8.
	if last := classifyKey(name[strings.LastIndexByte(name, '.')+1:]); last.about == aboutLoad {
		return last
	}
	return classifyKey(name)
}
