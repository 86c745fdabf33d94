package dropin

import (
	"errors"
	"strconv"
	"strings"
	"time"
)

// maxTimeBytes bounds the work of trying every layout.
const maxTimeBytes = 64

// parseTime reads the spellings that can mean only one moment.
func parseTime(value string) (time.Time, error) {
	moment, err := parseAnyTime(value)
	// A placeholder such as 0 would pass for "overdue".
	if err == nil && (moment.Year() < 2000 || moment.Year() >= 9000) {
		return time.Time{}, errors.New("it is not between the years 2000 and 9000")
	}
	return moment, err
}

func parseAnyTime(value string) (time.Time, error) {
	if len(value) > maxTimeBytes {
		return time.Time{}, errors.New("it is too long for a time")
	}
	seconds, _, _ := strings.Cut(value, ".")
	if number, err := strconv.ParseInt(seconds, 10, 64); err == nil && strings.Count(value, ".") <= 1 {
		if len(seconds) == len("1900000000000") {
			return time.UnixMilli(number).UTC(), nil
		} else if len(seconds) == len("1900000000") {
			return time.Unix(number, 0).UTC(), nil
		}
	}
	// Names of months and days match in any case. Go takes an unknown zone's name for UTC, so zones are spelled out.
	value = strings.Join(strings.Fields(strings.ReplaceAll(strings.ToUpper(value), ",", " ")), " ")
	zones := []string{"Z07:00", "Z0700", "Z07", " Z07:00", " Z0700", " Z07", " UTC", " GMT", " -0700 MST"}
	clocks := []string{"15:04:05", "15:04", "150405", "3:04:05 PM", "3:04 PM"}
	var zoneless bool
	for _, day := range []string{
		"2006-1-2T", "2006-1-2 ", "2006/1/2 ", "20060102T",
		"2 Jan 2006 ", "2 January 2006 ", "Jan 2 2006 ", "January 2 2006 ", "Mon 2 Jan 2006 ", "Mon 2006-1-2 ",
	} {
		for _, clock := range clocks {
			for _, zone := range zones {
				if moment, err := time.Parse(day+clock+zone, value); err == nil {
					return moment.UTC(), nil
				}
			}
			zoneless = zoneless || matches(day+clock, value)
		}
		zoneless = zoneless || matches(day[:len(day)-1], value)
	}
	for _, zone := range zones { // As date(1) prints it.
		for _, clock := range clocks {
			if moment, err := time.Parse("Mon Jan 2 "+clock+zone+" 2006", value); err == nil {
				return moment.UTC(), nil
			}
		}
	}
	if zoneless {
		return time.Time{}, errors.New("it gives no time zone")
	}
	return time.Time{}, errors.New("its order of day and month, or its time zone, is not certain")
}

func matches(layout, value string) bool {
	_, err := time.Parse(layout, value)
	return err == nil
}
