package transport

// state is all of the session that changes. A *state is only ever had inside
// Upstream.update, so a function that takes one runs under the lock.
type state struct {
	closed bool
	link   *link              // the current connection; nil while there is none
	links  map[*link]struct{} // also those whose session has expired, for a moment

	open       map[string]*outgoing // the requests that are not yet settled, by id
	unanswered unanswered
	queue      []*outgoing // frames that wait for a connection or a handshake
	draining   bool        // a goroutine is sending the queue
	backlog    int         // see maxBacklog

	replay    replay
	questions questions
	outage    outage

	onFlushed func()   // for Close
	effects   []func() // see later
}

// update is the only way to the state. Nothing that can block or call back runs
// under its lock: change leaves that to state.later.
func (u *Upstream) update(change func(s *state)) {
	for _, effect := range u.apply(change) {
		effect()
	}
}

// apply is update for a caller that runs the effects itself.
func (u *Upstream) apply(change func(s *state)) (effects []func()) {
	u.mu.Lock()
	defer u.mu.Unlock()
	s := &u.state
	change(s)

	// Whatever is queued is on its way, so no request can be forgotten.
	if len(s.queue) > 0 && !s.draining {
		s.draining = true
		go u.drain()
	}
	if s.onFlushed != nil && !s.draining && s.backlog == 0 {
		s.onFlushed()
	}
	if s.backlog < 0 || s.closed && len(s.open)+len(s.queue) > 0 {
		panic("transport: a frame was settled twice, or outlived Close")
	}
	effects, s.effects = s.effects, nil
	return effects
}

// later runs effect on the same goroutine, once the lock has been released.
func (s *state) later(effect func()) { s.effects = append(s.effects, effect) }
