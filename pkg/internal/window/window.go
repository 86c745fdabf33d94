// Package window finds the openings of weekly maintenance windows.
package window

import (
	"fmt"
	"slices"
	"time"
	_ "time/tzdata" // The image has no zone files.

	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/node-herald/node-herald/pkg/api/v1alpha1"
)

const day = 24 * time.Hour

// Schedule is a set of windows. An empty one is always open.
type Schedule []weekly

type weekly struct {
	days       []time.Weekday
	start, end time.Duration // since midnight on the wall clock; end may lie in the next day
	zone       *time.Location
}

// Opening is one stretch in which a window is open, from Start until just before End.
type Opening struct{ Start, End time.Time }

// Parse checks the windows, and reports each fault with its field under path.
func Parse(windows []v1alpha1.Window, path *field.Path) (Schedule, field.ErrorList) {
	var schedule Schedule
	var faults field.ErrorList
	for i, window := range windows {
		fault := func(name, value, detail string) {
			faults = append(faults, field.Invalid(path.Index(i).Child(name), value, detail))
		}
		var parsed weekly
		var err error
		if parsed.start, err = parseClock(window.Start, 0); err != nil || parsed.start == day {
			fault("start", window.Start, "must be a time from 00:00 to 23:59")
		}
		if parsed.end, err = parseClock(window.End, day); err != nil {
			fault("end", window.End, "must be a time from 00:00 to 24:00")
		}
		if parsed.end <= parsed.start {
			parsed.end += day
		}
		if parsed.zone, err = time.LoadLocation(window.TimeZone); err != nil || window.TimeZone == "Local" {
			fault("timeZone", window.TimeZone, "must be an IANA time zone such as Europe/Berlin")
		}
		for _, name := range window.Days {
			index := slices.Index([]v1alpha1.Day{"Sun", "Mon", "Tue", "Wed", "Thu", "Fri", "Sat"}, name)
			if index < 0 {
				fault("days", string(name), "must be one of Mon, Tue, Wed, Thu, Fri, Sat and Sun")
			}
			parsed.days = append(parsed.days, time.Weekday(index))
		}
		schedule = append(schedule, parsed)
	}
	if len(faults) > 0 {
		return nil, faults
	}
	return schedule, nil
}

func parseClock(text string, fallback time.Duration) (time.Duration, error) {
	switch text {
	case "":
		return fallback, nil
	case "24:00":
		return day, nil
	}
	clock, err := time.Parse("15:04", text)
	if err != nil {
		return 0, fmt.Errorf("not a time of day: %w", err)
	}
	return time.Duration(clock.Hour())*time.Hour + time.Duration(clock.Minute())*time.Minute, nil
}

// Open reports whether now lies in a window.
func (s Schedule) Open(now time.Time) bool {
	opening, scheduled := s.Next(now)
	return !scheduled || !now.Before(opening.Start)
}

// Next returns the opening that includes now, or else the next one. It reports false for an empty schedule.
func (s Schedule) Next(now time.Time) (Opening, bool) {
	var first Opening
	for _, window := range s {
		if opening := window.next(now); first.End.IsZero() || opening.Start.Before(first.Start) {
			first = opening
		}
	}
	return first, len(s) > 0
}

func (w weekly) next(now time.Time) Opening {
	year, month, date := now.In(w.zone).Date()
	for midnight := time.Date(year, month, date-1, 0, 0, 0, 0, time.UTC); ; midnight = midnight.Add(day) {
		if len(w.days) > 0 && !slices.Contains(w.days, midnight.Weekday()) {
			continue
		}
		opening := Opening{firstInstant(midnight.Add(w.start), w.zone), firstInstant(midnight.Add(w.end), w.zone)}
		if opening.End.After(now) && opening.End.After(opening.Start) {
			return opening
		}
	}
}

// firstInstant returns when the zone's clocks first show wall (given as UTC) or
// later. time.Date does not say which way it errs for a skipped or repeated time.
func firstInstant(wall time.Time, zone *time.Location) time.Time {
	for probe := wall.Add(-day).In(zone); ; {
		_, offset := probe.Zone()
		instant := wall.Add(-time.Duration(offset) * time.Second).In(zone)
		if instant.Before(probe) {
			return probe
		}
		if _, change := probe.ZoneBounds(); change.After(probe) && !instant.Before(change) {
			probe = change
			continue
		}
		return instant
	}
}
