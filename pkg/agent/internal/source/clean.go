package source

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"time"

	"github.com/node-herald/node-herald/pkg/api/notice"
	"github.com/node-herald/node-herald/pkg/internal/text"
)

const maxProblems = 8

// clean bounds everything that came from outside, in the one place that every Reading passes.
func clean(name notice.Source, raw Reading) Reading {
	reading := Reading{Busy: raw.Busy, Withheld: Withheld{raw.Withheld.Reason, text.Line(raw.Withheld.Detail, notice.MaxDetailBytes)}}
	for _, n := range raw.Notices {
		n.Source = name
		n.ID = cleanID(n.ID)
		n.Detail = text.Line(n.Detail, notice.MaxDetailBytes)
		if !n.Deadline.IsZero() {
			n.Deadline = n.Deadline.UTC().Truncate(time.Second)
		}
		reading.Notices = append(reading.Notices, n)
	}
	for _, id := range raw.Undecided {
		reading.Undecided = append(reading.Undecided, cleanID(id))
	}
	for _, problem := range raw.Problems[:min(len(raw.Problems), maxProblems)] {
		reading.Problems = append(reading.Problems, text.Line(problem, notice.MaxDetailBytes))
	}
	return reading
}

// cleanID keeps distinct IDs distinct when it has to alter them.
func cleanID(id string) string {
	if text.Line(id, notice.MaxIDBytes) == id {
		return id
	}
	digest := sha256.Sum256([]byte(id))
	suffix := fmt.Sprintf("~%x", digest[:6])
	return text.Line(id, notice.MaxIDBytes-len(suffix)) + suffix
}

// Excerpt quotes the start of an answer for an error message.
func Excerpt(answer string) string {
	return fmt.Sprintf("%q", text.Line(answer[:min(len(answer), 1024)], 80))
}

func (s State) equal(other State) bool {
	return s.Up == other.Up && s.Failure == other.Failure && s.Fresh == other.Fresh &&
		slices.Equal(s.Notices, other.Notices) && slices.Equal(s.Undecided, other.Undecided) &&
		slices.Equal(s.Problems, other.Problems) && s.Withheld == other.Withheld && s.Busy == other.Busy
}
