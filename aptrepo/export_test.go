package aptrepo

import "time"

// SetTime stands in for a wrong clock, which Open cannot notice.
func (r *Repository) SetTime(now time.Time) { r.options.Time = now }
