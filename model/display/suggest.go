package display

import (
	"fmt"
	"strings"

	"github.com/agnivade/levenshtein"
)

// maxChoices is the longest list that is worth printing.
const maxChoices = 30

// Suggest ends an error about an unknown word with the nearest known one, or else with the choices.
func Suggest(word string, known []string) string {
	word = strings.ToLower(word)
	nearest := ""
	least := len(word)/3 + 2 // edits; any more, and it is another word
	for _, k := range known {
		distance := levenshtein.ComputeDistance(word[:min(len(word), 200)], strings.ToLower(k))
		if len(word) > 2 && strings.HasPrefix(k, word) {
			distance = min(distance, 1)
		}
		if distance < least && distance < len(word) {
			nearest = k
			least = distance
		}
	}
	switch {
	case nearest != "":
		return fmt.Sprintf("; did you mean %q?", nearest)
	case len(known) == 0 || len(known) > maxChoices:
		return ""
	}
	return "; choose from " + strings.Join(known, ", ")
}
