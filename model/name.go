package model

import (
	"path"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

func unsafeInName(r rune) bool {
	return r > unicode.MaxASCII || !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("._-", r)
}

const maxSlug = 80

// Slug makes text fit for a file, container or Slurm job name.
func Slug(text string) string {
	// Strip accents, so that an accented letter becomes its ASCII base letter.
	text = strings.Map(func(r rune) rune {
		if unicode.Is(unicode.Mn, r) {
			return -1
		}
		return r
	}, norm.NFD.String(text))
	slug := strings.Trim(strings.Join(strings.FieldsFunc(text, unsafeInName), "-"), "-._")
	if slug == "" {
		return "x"
	}
	return slug[:min(len(slug), maxSlug)]
}

// JobID names the folder of a job.
func JobID(name, key string) string {
	// Jobs that differ only in load have the same key. If Slug truncates their names too, only a hash of the full name tells them apart.
	if len(name) > maxSlug {
		key = Hash([]string{name, key})
	}
	return Slug(name) + "-" + key[:min(len(key), 8)]
}

// NameOf turns one setting into a part of a job's or a point's name. A number follows its key (tp4), a word stands alone (fp8),
// and a mapping gives its name field, or else all its entries.
func NameOf(key string, v Value) string {
	var parts []string
	switch text := v.String(); {
	case v == "" || text == "" || v == "[]":
		return "no-" + Slug(key)
	case v == "true" || v == "false":
		return Slug(key) + "-" + text
	case v.IsMapping():
		if name := v.Fields().Get("name"); name != "" {
			return Slug(name.String())
		}
		for _, field := range v.Fields() {
			parts = append(parts, NameOf(field.Name, field.Value))
		}
		return Slug(JoinNames(parts...))
	case v.IsList():
		return NameOf(key, ValueOf(strings.Join(v.words(), "-")))
	case text[0] >= '0' && text[0] <= '9' || !v.IsString():
		return Slug(key + text)
	case strings.Contains(text, " "):
		return shorten(Slug(text))
	default:
		return shorten(Slug(path.Base(text)))
	}
}

func shorten(name string) string { return strings.TrimRight(name[:min(len(name), 40)], "-._") }

// JoinNames joins the parts of a name that are not empty.
func JoinNames(parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), "_")
}
