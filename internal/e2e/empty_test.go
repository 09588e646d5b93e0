package e2e

import "testing"

func TestWithNoRuleAnEmptyListIsPassedOn(t *testing.T) {
	t.Parallel()
	overEach(t, transports, func(t *testing.T, transport string) {
		s := newServer(t, transport).serve("")
		list(t, s.flags...).is(t, 3, "…", "…no tools…")
		c := proxy(t, s.flags...).handshake()
		c.ask(request(1, "tools/list"), result(1, `{"tools":[]}`))
		s.setTools(named("late"))
		c.ask(request(2, "tools/list"), result(2, `{"tools":[`+named("late")+`]}`))
		c.ask(call(3, "late"), ran(3, "late"))
		c.end(0)
	})
}

func TestWithARuleAnEmptyListIsStillAnError(t *testing.T) {
	t.Parallel()
	c := filtered(t, newServer(t, "stdio").serve(""))
	c.ask(request(1, "tools/list"), anyError(1)+"no tools are kept…")
	c.end(0)
}
