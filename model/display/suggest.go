package display

import (
	"fmt"
	"strings"

	"github.com/agnivade/levenshtein"
)

// maxChoices is the longest list that is worth printing.
const maxChoices = 30

// Suggest returns the end of an error message about an unknown word: the nearest known word, or else the list of choices.
func Suggest(word string, known []string) string {
	word = strings.ToLower(word)
	nearest := ""
	least := len(word)/3 + 2 // this many edits or more are no longer a typo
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
