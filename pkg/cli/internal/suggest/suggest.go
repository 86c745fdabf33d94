// Package suggest answers a mistyped name with the likely ones.
package suggest

import (
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"github.com/node-herald/node-herald/pkg/cli/internal/output"
)

const maxSuggestions = 3

// Hint returns " Did you mean NAME?", or nothing if no name is close.
func Hint(typed string, names []string) string {
	typed = strings.ToLower(typed)
	best, closest := min(3, 1+len(typed)/5), []string{}
	for _, name := range names {
		lower := strings.ToLower(name)
		distance := levenshtein.ComputeDistance(typed, lower)
		if len(typed) >= 3 && strings.Contains(lower, typed) {
			distance = min(distance, 1)
		}
		if distance < best {
			best, closest = distance, nil
		}
		if distance == best {
			closest = append(closest, name)
		}
	}
	if len(closest) == 0 {
		return ""
	}
	slices.Sort(closest)
	closest = slices.Compact(closest)
	return " Did you mean " + output.List(closest[:min(len(closest), maxSuggestions)], "or") + "?"
}
