package report

import (
	"cmp"
	"slices"

	"sweeptui/model"
	"sweeptui/model/lazy"
)

// LongName is the length past which a name is hard to read, and is abbreviated in a sentence.
const LongName = 40

// ShortName abbreviates the settings in the name of one config or job, and keeps all of their values: tp2_mns64_fp8.
// For the rows of a list, use [ShortNames], which keeps them distinct.
func ShortName(name string, params model.Params) string {
	short, _ := abbreviationsOf(&model.Config{Params: params}).shorten(name, params)
	return short
}

// ShortNames abbreviates the names and settings of some configs or jobs, so that no two become alike. The zero value changes nothing.
type ShortNames struct {
	abbreviations abbreviations
	byName        map[string]string // the short form of each long name
	inLongNames   []string          // the settings that are abbreviated in byName
}

func newShortNames(configs []*model.Config) ShortNames {
	n := ShortNames{abbreviations: abbreviationsOf(configs...), byName: map[string]string{}}
	for _, c := range configs {
		if len(c.Name) <= LongName {
			continue
		}
		if short, settings := n.abbreviations.shorten(c.Name, c.Params); short != c.Name {
			n.byName[c.Name] = short
			n.inLongNames = appendUnique(n.inLongNames, settings...)
		}
	}
	return n
}

// Setting returns a setting's abbreviation or, if it has none, its name.
func (n ShortNames) Setting(name string) string { return cmp.Or(n.abbreviations[name], name) }

// Shorten abbreviates a name, whether it is long or not.
func (n ShortNames) Shorten(name string, params model.Params) string {
	short, _ := n.abbreviations.shorten(name, params)
	return short
}

// ShortenIfLong returns a long name's short form, and any other name as it is.
func (n ShortNames) ShortenIfLong(name string) string {
	if short, ok := n.byName[name]; ok {
		return short
	}
	return name
}

// nameInText matches a word that may be a name, without the punctuation after it.
var nameInText = lazy.Regexp(`\w[\w.@/-]*\w`)

// ShortenText shortens the names in a text.
func (n ShortNames) ShortenText(text string) string {
	if len(n.byName) == 0 {
		return text
	}
	return nameInText().ReplaceAllStringFunc(text, n.ShortenIfLong)
}

// ShortenBadges shortens the names in each badge's text.
func (n ShortNames) ShortenBadges(badges []Badge) []Badge {
	short := make([]Badge, len(badges))
	for i, b := range badges {
		short[i] = b.With(n.ShortenText(b.Text))
	}
	return short
}

// Note spells out the abbreviations in long names, and those of further settings. It is empty if there are none.
func (n ShortNames) Note(further ...Setting) string {
	return abbreviationsNote(n.abbreviations.meanings(slices.Concat(n.inLongNames, namesOfSettings(further))))
}

// NoteOn spells out the abbreviations of some settings. It is empty if none of them has one.
func (n ShortNames) NoteOn(settings []Setting) string {
	return abbreviationsNote(n.abbreviations.meanings(namesOfSettings(settings)))
}
