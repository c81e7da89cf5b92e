package report

import (
	"slices"
	"strings"
	"unicode"

	"sweeptui/model"
)

// longestKeptSetting is the length up to which a setting's name is not abbreviated within a config's name.
const longestKeptSetting = 8

// SettingWords splits a setting's name into its words.
func SettingWords(name string) []string {
	return strings.FieldsFunc(name, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
}

// abbreviate writes a setting's name as engineers do: mns for max-num-seqs, tp for tensor-parallel-size, conc for concurrency.
func abbreviate(setting string) string {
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

// abbreviations has the short form of each setting that has one, by the setting's name.
type abbreviations map[string]string

// abbreviationsOf abbreviates the settings of some configs. A setting keeps its name if its short form would be mistaken for
// another setting, as "bs" would be among block-size and batch-size.
func abbreviationsOf(configs ...*model.Config) abbreviations {
	settingOf := map[string]string{} // by short form
	ambiguous := map[string]bool{}   // short forms
	var previous model.Params
	for _, c := range configs {
		if slices.EqualFunc(c.Params, previous, func(a, b model.Param) bool { return a.Name == b.Name }) {
			continue // most configs have the same settings
		}
		previous = c.Params
		for _, p := range c.Params {
			short := abbreviate(p.Name)
			if short == p.Name {
				continue
			}
			other, taken := settingOf[short]
			if _, isSetting := c.Params.Lookup(short); isSetting || taken && other != p.Name {
				ambiguous[short] = true
			}
			settingOf[short] = p.Name
		}
	}
	found := abbreviations{}
	for short, setting := range settingOf {
		if !ambiguous[short] {
			found[setting] = short
		}
	}
	return found
}

// shorten abbreviates the settings in a config's or job's name, and keeps all of their values: tp2_mns64_fp8.
// It also returns the settings that it has abbreviated.
func (a abbreviations) shorten(name string, params model.Params) (short string, settings []string) {
	short = "_" + name + "_" // so that the first and last parts also lie between underscores
	for _, p := range params {
		abbreviation, found := a[p.Name]
		if !found || len(p.Name) <= longestKeptSetting {
			continue
		}
		part := model.NameOf(p.Name, p.Value) // how the setting appears in a name: "max-num-seqs64", or just "fp8"
		before, after, isNamed := strings.Cut(part, p.Name)
		isValue := part == p.Value.String() // a bare value is never changed, even if it contains the setting's name
		if !isNamed || isValue || !strings.Contains(short, "_"+part+"_") {
			continue
		}
		short = strings.Replace(short, "_"+part+"_", "_"+before+abbreviation+after+"_", 1)
		settings = append(settings, p.Name)
	}
	return short[1 : len(short)-1], settings
}

// meanings spells out the abbreviations of those settings that have one, each as in "mns is max-num-seqs".
func (a abbreviations) meanings(settings []string) (meanings []string) {
	for _, setting := range settings {
		if short, found := a[setting]; found {
			meanings = appendUnique(meanings, short+" is "+setting)
		}
	}
	return meanings
}

// abbreviationsNote makes a sentence of the meanings of abbreviations. It is empty if there are none.
func abbreviationsNote(meanings []string) string {
	if len(meanings) == 0 {
		return ""
	}
	return "Where room is short, " + strings.Join(meanings, ", ") + "."
}
