package window

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"pgregory.net/rapid"

	"github.com/node-herald/node-herald/pkg/api/v1alpha1"
)

type days = []v1alpha1.Day

func schedule(t require.TestingT, windows ...v1alpha1.Window) Schedule {
	parsed, faults := Parse(windows, field.NewPath("windows"))
	require.Empty(t, faults)
	return parsed
}

func TestNext(t *testing.T) {
	const berlin, layout = "Europe/Berlin", "2006-01-02 15:04 -07"
	nightly := v1alpha1.Window{Start: "21:00", End: "05:00", TimeZone: berlin}
	saturday := v1alpha1.Window{Days: days{"Sat"}, Start: "23:00", End: "02:00"}
	small := v1alpha1.Window{Start: "02:15", End: "02:45", TimeZone: berlin}
	for name, c := range map[string]struct {
		window          v1alpha1.Window
		now, start, end string
	}{
		"after midnight":         {nightly, "2027-01-10 00:49 +01", "2027-01-09 21:00 +01", "2027-01-10 05:00 +01"},
		"at the end":             {nightly, "2027-01-10 05:00 +01", "2027-01-10 21:00 +01", "2027-01-11 05:00 +01"},
		"a short night":          {nightly, "2027-03-28 00:49 +01", "2027-03-27 21:00 +01", "2027-03-28 05:00 +02"},
		"a long night":           {nightly, "2027-10-31 04:30 +01", "2027-10-30 21:00 +02", "2027-10-31 05:00 +01"},
		"not early on Saturday":  {saturday, "2027-01-09 01:00 +00", "2027-01-09 23:00 +00", "2027-01-10 02:00 +00"},
		"into Sunday":            {saturday, "2027-01-10 01:00 +00", "2027-01-09 23:00 +00", "2027-01-10 02:00 +00"},
		"skipped altogether":     {small, "2027-03-28 00:00 +01", "2027-03-29 02:15 +02", "2027-03-29 02:45 +02"},
		"a repeated hour, once":  {small, "2027-10-31 02:20 +01", "2027-11-01 02:15 +01", "2027-11-01 02:45 +01"},
		"a skipped start":        {v1alpha1.Window{Start: "2:30", End: "04:00", TimeZone: berlin}, "2027-03-28 00:00 +01", "2027-03-28 03:00 +02", "2027-03-28 04:00 +02"},
		"a whole day by default": {v1alpha1.Window{Days: days{"Mon"}}, "2027-01-10 12:00 +00", "2027-01-11 00:00 +00", "2027-01-12 00:00 +00"},
	} {
		now, err := time.Parse(layout, c.now)
		require.NoError(t, err)
		opening, _ := schedule(t, c.window).Next(now)
		assert.Equal(t, []string{c.start, c.end}, []string{opening.Start.Format(layout), opening.End.Format(layout)}, name)
	}
	assert.True(t, schedule(t).Open(time.Now()))
}

func TestFaultsNameTheirField(t *testing.T) {
	_, faults := Parse([]v1alpha1.Window{{}, {Start: "24:00", End: "5pm", TimeZone: "Local", Days: days{"sat"}}}, field.NewPath("windows"))
	var fields []string
	for _, fault := range faults {
		fields = append(fields, fault.Field)
	}
	assert.Equal(t, []string{"windows[1].start", "windows[1].end", "windows[1].timeZone", "windows[1].days"}, fields)
}

// The model is a person who reads a wall clock, and does not count an hour twice.
func TestOpenAgreesWithAWallClock(t *testing.T) {
	zones := []string{"UTC", "Europe/Berlin", "America/Santiago", "America/Havana", "Australia/Lord_Howe", "Asia/Kathmandu", "Pacific/Kiritimati"}
	rapid.Check(t, func(t *rapid.T) {
		zone, err := time.LoadLocation(rapid.SampledFrom(zones).Draw(t, "zone"))
		require.NoError(t, err)
		start, end := rapid.IntRange(0, 24*60-1).Draw(t, "start"), rapid.IntRange(0, 24*60).Draw(t, "end")
		on := rapid.SliceOfDistinct(rapid.SampledFrom(days{"Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"}), rapid.ID).Draw(t, "days")
		clock := func(minutes int) string { return fmt.Sprintf("%02d:%02d", minutes/60, minutes%60) }
		s := schedule(t, v1alpha1.Window{Days: on, Start: clock(start), End: clock(end), TimeZone: zone.String()})

		from := time.Date(rapid.IntRange(2026, 2045).Draw(t, "year"), time.Month(rapid.IntRange(1, 12).Draw(t, "month")), 1, 0, 0, 0, 0, zone)
		if _, change := from.ZoneBounds(); change.After(from) {
			from = change.Add(-day)
		}
		opensOn := func(wall time.Time) bool {
			return len(on) == 0 || slices.Contains(on, v1alpha1.Day(wall.Format("Mon")))
		}
		var wall time.Time
		for now := from; now.Before(from.Add(2 * day)); now = now.Add(5 * time.Minute) {
			_, offset := now.Zone()
			if shown := now.UTC().Add(time.Duration(offset) * time.Second); shown.After(wall) {
				wall = shown
			} else {
				// The clock has gone back. The last minutes before that were not sampled.
				continue
			}
			minute := wall.Hour()*60 + wall.Minute()
			want := opensOn(wall) && minute >= start && (minute < end || end <= start) || opensOn(wall.Add(-day)) && end <= start && minute < end
			require.Equal(t, want, s.Open(now), now)
		}
	})
}

func FuzzParse(f *testing.F) {
	f.Add("Sat", "23:00", "02:00", "Europe/Berlin", uint32(1_800_000_000))
	f.Add("Fri", "", "24:00", "Pacific/Apia", uint32(1_325_200_000))
	f.Add("", "24:00", "-1:00", "../etc/passwd", uint32(0))
	f.Fuzz(func(t *testing.T, weekday, start, end, zone string, seconds uint32) {
		s, faults := Parse([]v1alpha1.Window{{Days: days{v1alpha1.Day(weekday)}, Start: start, End: end, TimeZone: zone}}, field.NewPath("w"))
		now := time.Unix(int64(seconds), 0)
		opening, scheduled := s.Next(now)
		require.Equal(t, len(faults) == 0, scheduled)
		if scheduled {
			assert.True(t, opening.End.After(now) && opening.End.After(opening.Start))
			assert.Less(t, opening.Start.Sub(now), 15*day)
			assert.True(t, s.Open(opening.Start))
		}
	})
}
