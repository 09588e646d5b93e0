// Package pipe does with standard streams what only some systems can.
package pipe
