// Package e2e holds the tests that run the built binary. Its servers listen on
// loopback, and its child processes are the test binary in another role.
package e2e
