package main

import (
	"fmt"
	"strconv"
	"strings"
	"time"
)

// A period is how long a conversation may be idle. People count that in days,
// which time.ParseDuration does not take.
type period time.Duration

// UnmarshalText is called by the flag parser.
func (p *period) UnmarshalText(text []byte) error {
	duration := string(text)
	if number, ok := strings.CutSuffix(duration, "d"); ok {
		if days, err := strconv.ParseFloat(number, 64); err == nil {
			duration = fmt.Sprintf("%fh", days*24)
		}
	}
	d, err := time.ParseDuration(duration)
	if err != nil || d < 0 {
		return fmt.Errorf("%.40q is not a length of time: write it as 30d, 12h or 90m", text)
	}
	*p = period(d)
	return nil
}
