package pipe

import "time"

// StartPoller has Go's runtime take the two descriptors that its poller needs.
// Left to itself it does so at the first timer, and crashes if none are free.
func StartPoller() error {
	r, w, err := Direct()
	if err != nil {
		return err
	}
	_, _ = r.Close(), w.Close()
	time.AfterFunc(time.Hour, func() {}).Stop()
	return nil
}
