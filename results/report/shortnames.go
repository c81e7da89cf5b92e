package report

import (
	"regexp"
	"slices"
	"strings"
	"unicode"

	"sweeptui/model"
)

// LongName is the length past which a name is hard to read, and is abbreviated in a sentence.
const LongName = 40

// SettingWords splits a setting's name into its words.
func SettingWords(name string) []string {
	return strings.FieldsFunc(name, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
}

// Abbreviation writes a setting's name as engineers do: mns for max-num-seqs, tp for tensor-parallel-size, conc for concurrency.
func Abbreviation(setting string) string {
	words := SettingWords(setting)
	if len(words) < 2 {
		const lettersKept = 4
		letters := []rune(setting)
		return string(letters[:min(len(letters), lettersKept)])
	}
	if len(words) == 3 && words[1] == "parallel" && words[2] == "size" {
		words = words[:2]
	}
	var initials []rune
	for _, word := range words {
		initials = append(initials, []rune(word)[0])
	}
	return string(initials)
}

// ShortName abbreviates the settings in a config's or job's name, and keeps all of their values: tp2_mns64_fp8. Unlike truncated
// names, short names stay distinct.
func ShortName(name string, params model.Params) string {
	short, _ := shortenName(name, params)
	return short
}

// shortenName also returns the settings that it has abbreviated.
func shortenName(name string, params model.Params) (short string, settings []string) {
	const longestKept = 8    // a setting's name of up to this length is not abbreviated
	short = "_" + name + "_" // so that the first and last parts also lie between underscores
	var used []string
	for _, p := range params {
		if len(p.Name) <= longestKept {
			continue
		}
		part := model.NameOf(p.Name, p.Value) // how the setting appears in a name: "max-num-seqs64", or just "fp8"
		before, after, isNamed := strings.Cut(part, p.Name)
		abbreviation := Abbreviation(p.Name)
		isValue := part == p.Value.String() // a bare value is never changed, even if it contains the setting's name
		if !isNamed || isValue || !strings.Contains(short, "_"+part+"_") || slices.Contains(used, abbreviation) {
			continue
		}
		short = strings.Replace(short, "_"+part+"_", "_"+before+abbreviation+after+"_", 1)
		used = append(used, abbreviation)
		settings = append(settings, p.Name)
	}
	return short[1 : len(short)-1], settings
}

// ShortNames has the [ShortName] of each long name among some configs or jobs. The zero value changes no name.
type ShortNames struct {
	byName   map[string]string
	settings []string // the settings whose names were abbreviated
}

func newShortNames(configs []*model.Config) ShortNames {
	n := ShortNames{byName: map[string]string{}}
	for _, c := range configs {
		if len(c.Name) <= LongName {
			continue
		}
		if short, settings := shortenName(c.Name, c.Params); short != c.Name {
			n.byName[c.Name] = short
			n.settings = appendUnique(n.settings, settings...)
		}
	}
	return n
}

// Of returns a long name's short form, and any other name as it is.
func (n ShortNames) Of(name string) string {
	if short, ok := n.byName[name]; ok {
		return short
	}
	return name
}

// nameInText matches a word that may be a name, without the punctuation after it.
var nameInText = regexp.MustCompile(`\w[\w.@/-]*\w`)

// In shortens the names in a text.
func (n ShortNames) In(text string) string {
	if len(n.byName) == 0 {
		return text
	}
	return nameInText.ReplaceAllStringFunc(text, n.Of)
}

// InBadges shortens the names in each Badge, which is a text (its Word) with a colour and an optional symbol.
func (n ShortNames) InBadges(badges []Badge) []Badge {
	short := make([]Badge, len(badges))
	for i, b := range badges {
		short[i] = b.With(n.In(b.Word))
	}
	return short
}

// Note spells out the abbreviations. It is empty if there are none.
func (n ShortNames) Note() string { return AbbreviationsNote(n.settings) }

// AbbreviationsNote spells out the [Abbreviation] of each of some settings. It is empty if there are none.
func AbbreviationsNote(settings []string) string {
	if len(settings) == 0 {
		return ""
	}
	parts := make([]string, len(settings))
	for i, setting := range settings {
		parts[i] = Abbreviation(setting) + " is " + setting
	}
	return "Where room is short, " + strings.Join(parts, ", ") + "."
}
